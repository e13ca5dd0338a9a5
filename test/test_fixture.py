"""A memory of format 1, which every later version must open whole. Never write it again; add another beside it.

It holds the clips "cup" and "park" of conftest.py, one of bricks, and the cup taught as "blue mug". Its pictures are of
photos that scikit-image ships: by SpaceX (public domain), and Rachel Michetti, Lav Varshney and CC0Textures (CC0).
"""

import shutil
from pathlib import Path

import pytest

from rose_ros import Rose
from rose_ros.demo import footage
from rose_ros.memory.check import check


@pytest.fixture
def rose(tmp_path):
    with Rose(shutil.copytree(Path(__file__).parent / "fixtures" / "memory", tmp_path / "memory")) as opened:
        yield opened


def first(answer):
    return Path(answer.matches[0].clip.source).stem, answer.seen


def test_the_stored_memory_opens_whole_and_gives_the_same_first_clips(rose):
    report = check(rose.memory)
    assert report.ok and report.clips == 3
    assert first(rose.search(footage.thing("cup"))) == first(rose.search(name="blue mug")) == ("cup", True)
    assert not rose.search(footage.thing("cat")).seen
    assert first(rose.search(footage.scene("park")[60:330, 90:360])) == ("park", True)


def test_the_stored_memory_takes_new_clips(rose, videos):
    assert rose.index(videos["garage"]).clips == 1
    assert first(rose.search(footage.thing("motorcycle"))) == ("garage", True)
