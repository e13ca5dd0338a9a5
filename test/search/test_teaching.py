"""From a find to an object: teaching from matches, rejecting look-alikes, and showing what was taught."""

import io
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import PIL.Image
import pytest

from rose_ros import Rose, RoseError
from rose_ros.demo import footage
from rose_ros.features.dino import rejections
from rose_ros.recording.keyframes import Shot
from rose_ros.records import SECOND, Clip, Viewpoint

BOX = 380, 240, 180, 165


def with_cup(scene, twin=False):
    """The twin has a label on it."""
    frame = footage.place(next(footage.pan(scene, 2)), "cup", BOX)
    if twin:
        frame[300:345, 425:520] = 40, 90, 60
    return frame


@pytest.fixture(scope="module")
def prepared(tmp_path_factory, pipeline):
    frames = {f"{kind}{n}": with_cup(scene, kind == "twin") for kind in ("mine", "twin") for n, scene in SCENES}
    with Rose(tmp_path_factory.mktemp("teaching")) as rose:
        rose.memory.adopt(pipeline.identity)
        for n, (name, image) in enumerate(frames.items()):
            stamp, draft = 10 * n * SECOND, pipeline.begin()
            pipeline.add([(draft, Shot(stamp, image, image, (640, 480), Viewpoint, 0))])
            rose.memory.put(draft.builder.build(Clip(name, "/camera", stamp, stamp, stamp)))
        return rose.memory.folder, {one.clip.id: one for one in rose.search(text="a cup of coffee").matches}


SCENES = (1, "launchpad"), (2, "garage")


@pytest.fixture
def rose(prepared, tmp_path):
    with Rose(shutil.copytree(prepared[0], tmp_path / "memory")) as rose:
        yield rose


@pytest.fixture
def found(prepared):
    return prepared[1]


def seen(rose):
    return {match.clip.id for match in rose.search(name="my cup").matches if match.seen}


def test_a_find_becomes_an_object_and_a_rejected_twin_stops_being_returned_anywhere(rose, found):
    rose.teach("my cup", matches=found["mine1"])
    assert seen(rose) == {"mine1", "mine2", "twin1", "twin2"}
    rose.reject("my cup", found["twin1"].id)
    assert seen(rose) == {"mine1", "mine2"}
    rose.teach("my cup", matches=found["twin1"].id)
    assert seen(rose) >= {"twin1", "twin2"} and not any(one.rejected for one in rose.examples("my cup"))


def test_a_rejected_match_is_not_seen_even_if_it_is_more_like_the_object_than_like_itself(rose, found, monkeypatch):
    rose.teach("my cup", matches=found["mine1"])
    rose.reject("my cup", found["mine2"])
    monkeypatch.setattr(rejections, "WORTH_COMPARING", np.inf)
    assert seen(rose) == {"mine1", "twin1", "twin2"}


def test_what_was_taught_is_shown_but_no_picture_outlives_its_clip(rose, found):
    rose.teach("my cup", footage.thing("cup"), matches=found["mine1"])
    rose.reject("my cup", [found["twin1"], found["twin1"]])
    shown = [(one.rejected, one.match_id, one.sketch) for one in rose.examples("my cup")]
    assert shown == [(False, "", True), (False, found["mine1"].id, False), (True, found["twin1"].id, False)]
    rose.forget(["mine1"])
    examples = rose.examples("my cup")
    assert [one.sketch for one in examples] == [True, True, False]
    red, _, blue = np.asarray(PIL.Image.open(io.BytesIO(examples[0].picture))).mean(axis=(0, 1))
    assert red > blue + 20
    rose.teach("my cup", footage.thing("cup"), replace=True)
    assert len(rose.examples("my cup")) == 1


def test_a_match_whose_keyframe_was_dropped_is_shown_as_a_sketch(rose, found):
    rose.teach("my cup", matches=found["mine1"])
    recording = rose.memory.load("mine1")
    rose.memory.put(replace(recording, keyframes=[replace(recording.keyframes[0], stamp=SECOND)]))
    assert [(one.match_id, one.sketch) for one in rose.examples("my cup")] == [(found["mine1"].id, True)]
    with pytest.raises(RoseError, match="dropped as a repeat"):
        rose.teach("my cup", matches=found["mine1"])


def test_showing_an_object_needs_no_weights(rose, tmp_path):
    rose.teach("my cup", footage.thing("cup"))
    with Rose(rose.memory.folder, weights=str(tmp_path / "none")) as bare:
        assert len(bare.examples("my cup")) == 1


@pytest.mark.parametrize(
    ("match", "cause"),
    [
        ("1", "not a match's ID"),
        ("gone@0:1,1,50,50", "not in the memory"),
        ("mine2@7:1,1,50,50", "no keyframe"),
        ("mine2@0:600,1,50,50", "not within its frame"),
        ("mine1@0:385,245,170,160", "was taught as this object"),
    ],
)
def test_a_bad_rejection_names_its_cause_and_changes_nothing(rose, found, match, cause):
    rose.teach("my cup", matches="mine1@0:380,240,180,165")
    with pytest.raises(RoseError, match=cause):
        rose.reject("my cup", [found["twin2"], match])
    assert len(rose.examples("my cup")) == 1


def test_an_object_from_a_released_memory_is_shown(tmp_path):
    with Rose(shutil.copytree(Path(__file__).parents[1] / "fixtures" / "memory-1", tmp_path / "memory")) as rose:
        (example,) = rose.examples(rose.objects()[0].name)
    assert example.sketch and example.picture and example.taught is None
