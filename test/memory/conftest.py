import numpy as np
import pytest

from rose_ros.memory import Memory
from rose_ros.records import SECOND, Clip, Keyframe, Pose, Recording, Viewpoint
from rose_ros.settings import Settings


@pytest.fixture(scope="session")
def recording():
    """Makes clip "c<n>", from 10n s to 10n + 5 s, of about 48 KB. `at` is each keyframe's (x, y)."""

    def make(n, keyframes=4, at=None, frame="map", run="first", **fields):
        start = 10 * n * SECOND
        stamps = {"start": start, "end": start + 5 * SECOND, "held_until": start + 5 * SECOND}
        clip = Clip(**{"id": f"c{n}", "source": "/front", "camera": "/front", **stamps, **fields})
        poses = [Pose(frame, run, (x, y, 1.0), (0.0, 0.0, 0.0, 1.0)) for x, y in at] if at else [None] * keyframes
        keys = [
            Keyframe(start + k * SECOND, (640, 480), Viewpoint(pose), np.random.default_rng([n, k, 1]).bytes(7_000))
            for k, pose in enumerate(poses)
        ]
        return Recording(clip, keys, {"codes": np.random.default_rng(n).integers(0, 256, (200, 100), np.uint8)})

    return make


@pytest.fixture
def open_memory(tmp_path):
    """Opens the test's memory, or another by name, with these settings."""
    opened = []

    def make(name="memory", **settings):
        opened.append(Memory(tmp_path / name, Settings(**settings)))
        return opened[-1]

    yield make
    for memory in opened:
        memory.close()


@pytest.fixture
def memory(open_memory):
    return open_memory()


@pytest.fixture(scope="session")
def damage():
    """Overwrites the place in a memory's file that holds `needle`: a few bytes, or the whole page."""

    def spoil(memory, needle, page=False):
        memory.close()
        data = bytearray(memory.database.file.read_bytes())
        # A page's header may cut the needle's first bytes in two, but then not the next ones.
        at = max(data.find(needle[:16]), data.find(needle[16:32]))
        assert at > 0
        start, size = (at - at % 4096, 4096) if page else (at, 4)
        data[start : start + size] = b"\xa5" * size
        memory.database.file.write_bytes(data)

    return spoil
