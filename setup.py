"""pip's entry point. It compiles the ROS interfaces with the same CMakeLists.txt that colcon uses."""

import os
import platform
import shutil
import subprocess
import sys
from pathlib import Path

import setuptools
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

NAME = "rose_ros"
HERE = Path(__file__).resolve().parent

# An older one would skip pyproject.toml and install an empty package called UNKNOWN. An old pip lets it in: in a venv
# with --system-site-packages, it puts the system's setuptools ahead of the one that it fetched for the build.
if int(setuptools.__version__.partition(".")[0]) < 77:
    sys.exit(
        f"{NAME} needs setuptools 77 or later, but is being built with {setuptools.__version__}. "
        "Run `pip install --upgrade pip` in the venv, and install again with build isolation on."
    )


class BuildInterfaces(build_ext):
    def run(self):
        # An executable in <venv>/lib/rose_ros finds its Python by its own path, as a wheel may land in any venv.
        stage = self.cmake(HERE, '-DROSE_PYTHON=$(dirname "$0")/../../bin/python')
        source = stage / "py" / NAME
        target = (HERE if self.editable_mode or self.inplace else Path(self.build_lib)) / NAME
        for sub in ("msg", "srv", "action"):
            ignore = shutil.ignore_patterns("*.c", "__pycache__")
            shutil.copytree(source / sub, target / sub, dirs_exist_ok=True, ignore=ignore)
        for module in source.glob("*.so"):
            shutil.copy2(module, target)
        # Type support libraries are opened by name, so they go to <venv>/lib, like the ROS wheels'.
        self.ship(stage / "lib", "lib")
        self.ship(stage / "share", "share")

        # Off the import path, so that it never hides a real tf2_msgs: see rose_ros/nodes/transforms.py.
        stage = self.cmake(HERE / "cmake" / "tf2_msgs")
        self.ship(stage / "lib", "lib")
        self.ship(stage / "py", f"share/{NAME}/python")

        if self.editable_mode:
            self.run_command("install_data")  # setuptools skips data files in editable wheels

    def cmake(self, project, *options):
        """Builds a project, and returns the folder that it was installed into."""
        import ament_package

        # <prefix>/lib/python3.X/site-packages/ament_package; under build isolation that is not sys.prefix.
        ros = str(Path(ament_package.__file__).parents[4])
        build = Path(self.build_temp).resolve() / project.name
        shutil.rmtree(build, ignore_errors=True)  # its cache would name the last, deleted, build environment
        stage = build / "stage"
        env = {**os.environ, "AMENT_PREFIX_PATH": ros, "CMAKE_PREFIX_PATH": ros}
        options += ("-GNinja", "-DCMAKE_BUILD_TYPE=Release", "-DBUILD_TESTING=OFF", "-DPYTHON_INSTALL_DIR=py")
        options += (f"-DCMAKE_INSTALL_PREFIX={stage}", f"-DPython3_EXECUTABLE={sys.executable}")
        subprocess.run(["cmake", "-S", project, "-B", build, *options], env=env, check=True)
        subprocess.run(["cmake", "--build", build, "--target", "install"], env=env, check=True)
        return stage

    def ship(self, folder, destination):
        for path in folder.rglob("*"):
            if path.is_file() and "__pycache__" not in path.parts:
                self.distribution.data_files.append((str(destination / path.parent.relative_to(folder)), [str(path)]))

    def get_outputs(self):
        return []

    def get_output_mapping(self):
        return {}


# Elsewhere pip installs the library and `rose` alone, and the nodes come from colcon. The same goes under a sourced
# ROS distribution, whose libraries would not match interfaces compiled against the wheels.
if (sys.platform, platform.machine()) == ("linux", "x86_64") and "ROS_DISTRO" not in os.environ:
    setup(
        setup_requires=(HERE / "cmake" / "requirements.txt").read_text(),
        ext_modules=[Extension(f"{NAME}._interfaces", [])],
        data_files=[],
        cmdclass={"build_ext": BuildInterfaces},
    )
else:
    setup()
