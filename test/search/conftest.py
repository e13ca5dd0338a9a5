import pytest

from rose_ros import Rose
from rose_ros.demo import footage
from rose_ros.recording.keyframes import Shot
from rose_ros.records import Viewpoint


@pytest.fixture(scope="package")
def pipeline(tmp_path_factory):
    return Rose(tmp_path_factory.mktemp("unused")).pipeline


@pytest.fixture(scope="package")
def views(pipeline):
    """Described keyframes of a camera twice the size of its pictures. Only "cup" and "far cup" show the cup."""
    scenes = {name: next(footage.pan(name, 2)) for name in ("launchpad", "garage", "park", "bricks")}
    scenes["cup"] = footage.place(scenes["launchpad"], "cup", (380, 240, 180, 165))
    scenes["far cup"] = footage.place(scenes["park"], "cup", (60, 300, 130, 120))
    scenes["other cup"] = scenes["cup"].copy()  # a look-alike in other colours
    scenes["other cup"][240:405, 380:560] = scenes["cup"][240:405, 380:560, [0, 2, 1]]
    shots = [Shot(0, image, image, (1280, 960), Viewpoint, 0) for image in scenes.values()]
    return dict(zip(scenes, pipeline.add([(pipeline.begin(), shot) for shot in shots]), strict=True))
