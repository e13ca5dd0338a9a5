"""The two builds as a robot meets them: colcon's, and pip's on an old system."""

import os
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import PIL.Image
import pytest

from rose_ros.demo import footage
from rose_ros.demo.stage import isolate

ROOT = Path(__file__).parents[1]
BIN = Path(sys.prefix) / "bin"
OLD_SETUPTOOLS = "import runpy, setuptools; setuptools.__version__ = '59.6.0'; runpy.run_path('setup.py')"


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """The package's prefix, after the README's `colcon build`."""
    if not (BIN / "colcon").exists():
        pytest.skip("needs colcon, which scripts/test installs on x86_64 Linux")
    isolate()
    workspace = tmp_path_factory.mktemp("rose_ws")
    (workspace / "src").mkdir()
    (workspace / "src" / "rose_ros").symlink_to(ROOT)
    venv = {"VIRTUAL_ENV": sys.prefix, "AMENT_PREFIX_PATH": sys.prefix, "PATH": f"{BIN}:{os.environ['PATH']}"}
    command = ["nice", "colcon", "build", "--packages-select", "rose_ros", "--cmake-args", "-GNinja"]
    subprocess.run(command, cwd=workspace, env=os.environ | venv, check=True)
    return workspace / "install" / "rose_ros"


def sourced(installed, *command):
    """In a later shell, which has the workspace but not the venv on its path."""
    script = 'PATH=/usr/bin:/bin COLCON_PYTHON_EXECUTABLE=$1; source "$0"/../setup.bash; shift; cd "$0"; exec "$@"'
    return [shutil.which("bash"), "-c", script, installed, sys.executable, *map(str, command)]


def contents(folder):
    paths = [path.relative_to(folder) for path in folder.rglob("*") if path.is_file()]
    by_hand = [p for p in paths if p.suffix not in (".pyc", ".so") and p.parts[0] not in ("action", "msg", "srv")]
    return {path: (folder / path).read_bytes() for path in by_hand}


@contextmanager
def running(command, log, until):
    with log.open("w") as file, subprocess.Popen(command, stdout=file, stderr=file) as process:
        try:
            until(lambda: "node is ready" in log.read_text() or process.poll() is not None)
            assert process.poll() is None, log.read_text()
            yield process
        finally:
            process.terminate()


def test_colcon_installs_every_file_and_ours_win_over_the_generated_ones(installed):
    asked = sourced(installed, sys.executable, "-c", "import rose_ros; print(rose_ros.__path__[0], end='')")
    package = Path(subprocess.check_output(asked, text=True))
    assert package.is_relative_to(installed)
    assert contents(ROOT / "rose_ros").items() <= contents(package).items()
    for folder in ("config", "examples", "launch"):
        assert contents(ROOT / folder) == contents(installed / "share" / "rose_ros" / folder)


def test_colcons_nodes_start_and_answer_its_rose_command(installed, videos, tmp_path, until):
    memory, photo = tmp_path / "memory", tmp_path / "cup.png"
    PIL.Image.fromarray(footage.thing("cup")).save(photo)
    subprocess.run(sourced(installed, "rose", "index", videos["cup"], "--memory", memory), check=True)
    arguments = ["--ros-args", "-r", "__ns:=/colcon", "-p", f"memory:={memory}", "-p", "min_free_mb:=0"]
    arguments += ["-p", "cameras:=[/colcon/image_raw]"]

    def node(name):
        return running(sourced(installed, f"lib/rose_ros/{name}", *arguments), tmp_path / f"{name}.log", until)

    with node("recorder") as recorder, node("search") as search:
        answer = subprocess.check_output(sourced(installed, "rose", "ask", photo, "--namespace", "/colcon", "--json"))
    assert b'"verdict": "seen"' in answer
    assert recorder.returncode == search.returncode == 0


def test_an_old_setuptools_is_refused_with_the_cure():
    pytest.importorskip("setuptools")
    built = subprocess.run([sys.executable, "-c", OLD_SETUPTOOLS], cwd=ROOT, capture_output=True, text=True)
    assert built.returncode == 1
    assert "59.6.0" in built.stderr and "pip install --upgrade pip" in built.stderr
