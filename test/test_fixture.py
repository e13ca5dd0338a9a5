"""A memory of each format, which every later version must open whole. Never write one again; add another beside it.

All hold the clips "cup" and "park", and the cup taught as "blue mug". The first also has a clip of bricks, which the
second has forgotten. In the third, "cup" is thinned, since a later clip repeats the rest of it.

Their pictures are of photos that scikit-image ships: by SpaceX (public domain), and Rachel Michetti, Lav
Varshney and CC0Textures (CC0).
"""

import shutil
from pathlib import Path

import pytest

from rose_ros import Rose, Scope
from rose_ros.demo import footage
from rose_ros.memory.check import check
from rose_ros.memory.merge import merge
from rose_ros.memory.schema import FORMAT
from rose_ros.records import SECOND

CLIPS = {1: 3, 2: 2, 3: 3}  # by format
each_format = pytest.mark.parametrize("version", range(1, FORMAT + 1))


@pytest.fixture
def rose(tmp_path, version):
    with Rose(shutil.copytree(Path(__file__).parent / "fixtures" / f"memory-{version}", tmp_path / "memory")) as opened:
        yield opened


def first(answer):
    return Path(answer.matches[0].clip.source).stem, answer.seen


@each_format
def test_a_stored_memory_opens_whole_and_gives_the_same_first_clips_unchanged(rose, version):
    before, report = rose.memory.database.file.read_bytes(), check(rose.memory)
    assert report.ok and report.clips == CLIPS[version]
    assert first(rose.search(footage.thing("cup"))) == first(rose.search(name="blue mug")) == ("cup", True)
    assert rose.search(footage.thing("cat")).verdict == "not_seen"
    assert first(rose.search(footage.scene("park")[60:330, 90:360])) == ("park", True)
    assert rose.memory.info().format == version and rose.memory.database.file.read_bytes() == before


@each_format
def test_a_stored_memory_goes_on_recording_and_learning_while_it_is_read(rose, version, videos):
    with Rose(rose.memory.folder) as writer:
        assert rose.clips() and writer.index(videos["garage"]).clips == 1
        writer.teach("blue mug", footage.thing("cup")[:, ::-1])
    assert first(rose.search(footage.thing("bottle"))) == ("garage", True)
    assert first(rose.search(name="blue mug")) == ("cup", True)
    assert (check(rose.memory).clips, rose.memory.info().format) == (CLIPS[version] + 1, FORMAT)


@each_format
def test_a_stored_memory_can_be_merged_from(rose, version, tmp_path):
    with Rose(tmp_path / "fleet") as fleet:
        assert merge(fleet.memory, [rose.memory]) == CLIPS[version]
        assert fleet.memory.searched() == rose.memory.searched()


@pytest.mark.parametrize("version", [2])
def test_format_2_keeps_depth_detections_holes_and_aliases(rose):
    assert rose.search(name="blue mug").places[0].position.point == pytest.approx((2, -0.4, 0.69), abs=0.05)
    assert rose.memory.keyframes("cup")[0].detections
    spans = rose.memory.searched(Scope(camera="copy.mp4"))
    assert [(start // SECOND % 100, end // SECOND % 100) for start, end in spans] == [(10, 11), (13, 14)]


@pytest.mark.parametrize("version", [3])
def test_format_3_keeps_thumbnails_and_what_was_dropped(rose):
    kept = {Path(clip.source).stem: rose.memory.keyframes(clip.id) for clip in rose.clips()}
    assert len(kept["cup"]) < len(kept["launchpad"]) and kept["park"][0].thumbnail
    assert rose.memory.reviews.hide(Scope(camera="cup.mp4")) and not rose.memory.reviews.hide(Scope())
