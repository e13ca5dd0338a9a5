import pytest

from rose_ros.memory import Memory
from rose_ros.recording.live import recorder as live
from rose_ros.recording.pipeline import Pipeline
from rose_ros.records import SECOND, Frame
from rose_ros.settings import Settings

START = 1_700_000_000 * SECOND


@pytest.fixture(scope="module")
def pipeline():
    return Pipeline(Settings())


class Rig:
    def __init__(self, folder, pipeline, until, **settings):
        self.settings = Settings(str(folder), **{"cameras": ("/a",), "min_free_mb": 0} | settings)
        self.memory, self.clips, self.until = Memory(folder, self.settings), [], until
        self.alerts = []
        self.recorder = live.LiveRecorder(self.settings, self.memory, pipeline, self.clips.append, self.alerts.append)
        self.stamp = START

    def show(self, images, cameras=("/a",), step=SECOND // 2):
        for image in images:
            self.stamp += step
            for camera in cameras:
                self.recorder.push(camera, Frame(self.stamp, lambda image=image: image))

    def show_until(self, condition, images):
        """Shows the images again and again, no faster than they are described."""
        backlog = self.recorder.streams["/a"].backlog
        self.until(lambda: condition() or (not backlog and self.show(images)))

    def finish(self):
        self.recorder.split()
        self.until(lambda: not any(stream.backlog for stream in self.recorder.streams.values()))
        self.until(self.recorder.close)
        return self.clips


@pytest.fixture
def rig(tmp_path, pipeline, until):
    rigs = []

    def make(**settings):
        rigs.append(Rig(tmp_path / "memory", pipeline, until, **settings))
        return rigs[-1]

    yield make
    for one in rigs:
        one.recorder.close()
