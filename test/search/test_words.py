"""Questions in words, through the Python API."""

import shutil
import subprocess
import sys
from pathlib import Path

import cv2
import pytest

from rose_ros import Rose, RoseError, Scope
from rose_ros.demo import footage
from rose_ros.records import SECOND


@pytest.fixture(scope="module")
def rose(tmp_path_factory, videos):
    with Rose(tmp_path_factory.mktemp("words")) as rose:
        rose.index(list(videos.values()))
        yield rose


def test_a_thing_is_found_with_its_time_box_and_picture(rose):
    answer = rose.search(text="a cup of coffee", top_k=3)
    first, (x, y, width, height) = answer.matches[0], answer.matches[0].sighting.box
    assert answer.seen and [Path(one.clip.source).stem for one in answer.matches if one.seen] == ["cup"]
    assert SECOND <= first.sighting.stamp < 2 * SECOND and first.sighting.picture
    assert 380 < x + width / 2 < 560 and 240 < y + height / 2 < 405 and width * height < 2 * 180 * 165


def test_what_was_never_shown_is_not_seen(rose):
    assert [rose.search(text=text).verdict for text in ("a cat", "a piano")] == ["not_seen"] * 2


def test_a_colour_has_to_be_the_things_own(rose):
    assert [rose.search(text=f"a {hue} motorcycle").seen for hue in ("red", "green", "blue")] == [True, False, False]


def test_filters_and_latest_hold_for_words(rose):
    assert not rose.search(text="a cup of coffee", scope=Scope(camera="garage.mp4")).seen
    assert rose.search(text="a cup of coffee", scope=Scope(since=100 * SECOND)).verdict == "unknown"
    assert rose.search(text="a motorcycle", latest=True).matches[0].sighting.last_seen > 2 * SECOND


def test_a_taught_name_means_that_object_in_any_language(rose):
    rose.teach("моя чашка", footage.thing("cup"))
    answer = rose.search(text="Моя  Чашка")
    assert answer.matches == rose.search(name="моя чашка").matches and "taught" in answer.message


def test_a_colour_cannot_be_told_in_grey_footage(rose, tmp_path):
    grey = cv2.cvtColor(cv2.cvtColor(footage.scene("garage"), cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)[:, :740]
    with Rose(tmp_path / "memory") as other:
        other.index(footage.write_video(tmp_path / "night.mp4", [grey] * 2))
        assert other.search(text="a motorcycle").seen
        for hue in "black", "red":
            answer = other.search(text=f"a {hue} motorcycle")
            assert answer.verdict == "unknown" and "colour" in answer.message


def test_a_model_without_atoms_answers_too(tmp_path, videos):
    with Rose(tmp_path, model="subspace") as other:
        other.index([videos["garage"], videos["park"]])
        answer = other.search(text="a motorcycle")
    assert answer.seen and answer.matches[0].clip.source == str(videos["garage"])


def test_one_kind_of_query_at_a_time(rose):
    with pytest.raises(RoseError, match="only one"):
        rose.search(footage.thing("cup"), text="a cup")


def test_a_released_memory_answers_and_siglip_is_loaded_only_for_words(tmp_path):
    shutil.copytree(Path(__file__).parents[1] / "fixtures" / "memory-1", tmp_path / "memory")
    script = """
import sys
from rose_ros import Rose
from rose_ros.demo import footage
rose = Rose("memory")
assert rose.search(footage.thing("cup")).seen and "sentencepiece" not in sys.modules
assert rose.search(text="a cup of coffee").seen and not {"torch", "onnx"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
