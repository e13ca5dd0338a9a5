import shutil

import cv2
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rose_ros import Rose, Scope, pixels
from rose_ros.demo import footage
from rose_ros.features.dino.backbone import Backbone
from rose_ros.recording.changes import Comparison

SCENE, CLUTTER = (list(footage.pan(name, 3))[1] for name in ("launchpad", "garage"))


def seen_again(image, turn=1.5, shift=(14, -9), gain=0.85):
    warp = cv2.getRotationMatrix2D((320, 240), turn, 1.04)
    warp[:, 2] += shift
    return cv2.convertScaleAbs(cv2.warpAffine(image, warp, (640, 480), borderMode=cv2.BORDER_REFLECT), alpha=gain)


@settings(max_examples=15)
@given(st.floats(-3, 3), st.integers(-50, 50), st.floats(0.7, 1.3), st.integers(120, 480), st.integers(100, 340))
def test_only_what_has_come_or_gone_is_a_change(turn, shift, gain, x, y):
    again, box = seen_again(CLUTTER, turn, (shift, 0), gain), (x, y, 24, 20)
    unchanged, gone, marked = Comparison(again), Comparison(CLUTTER), again.copy()
    assert unchanged.add(CLUTTER) and not unchanged.changes
    pixels.cut(marked, box)[:] = 40, 160, 60
    assert (come := Comparison(marked)).add(CLUTTER) and gone.add(marked) and len(gone.changes) == 1
    assert [pixels.overlap(one.area, pixels.box_area(box, (640, 480))) > 0 for one in come.changes] == [True]


def test_another_view_or_other_light_is_not_aligned():
    assert not Comparison(SCENE).add(CLUTTER)
    assert not Comparison(SCENE).add(SCENE // 5)


@pytest.fixture
def patches(tmp_path, monkeypatch):
    """Indexes a still as a new process would, and says how many patches went through the network."""
    run, counts = Backbone.run, []

    def counted(self, inputs):
        counts[-1] += sum(len(one.pixels) for one in inputs)
        return run(self, inputs)

    def index(name, image, **settings):
        counts.append(0)
        with monkeypatch.context() as patch, Rose(tmp_path / "memory", **settings) as rose:
            patch.setattr(Backbone, "run", counted)
            assert rose.index(footage.write_video(tmp_path / name, [image] * 3)).clips == 1
        return counts[-1]

    return index


def verdict(folder, thing, source):
    with Rose(folder / "memory") as rose:
        return rose.search(footage.thing(thing), scope=Scope(camera=source)).verdict


def test_a_known_view_costs_little_and_both_its_old_and_its_new_things_are_found(patches, tmp_path):
    scene = footage.place(SCENE, "helmet", (400, 260, 110, 80))
    first = patches("first.mp4", scene)
    assert patches("second.mp4", seen_again(scene)) < first / 5
    assert 0 < patches("third.mp4", seen_again(footage.place(scene, "cup", (120, 120, 28, 26)))) < first / 4
    found = [verdict(tmp_path, thing, source) for thing in ("helmet", "cup") for source in ("second.mp4", "third.mp4")]
    assert found == ["seen", "seen", "not_seen", "seen"]


def test_a_large_new_thing_has_the_frame_described_afresh(patches, tmp_path):
    first = patches("first.mp4", SCENE)
    assert patches("second.mp4", seen_again(footage.place(SCENE, "cat"))) > first / 2
    assert verdict(tmp_path, "cat", "second.mp4") == "seen"


def test_the_features_of_what_has_gone_are_not_carried_over(patches, tmp_path):
    first = patches("first.mp4", footage.place(SCENE, "cup", (120, 120, 32, 30)))
    assert patches("second.mp4", seen_again(SCENE)) < first / 4
    patches("afresh.mp4", seen_again(SCENE, gain=0.86), pictures=False)
    with Rose(tmp_path / "memory") as rose:
        errors = {match.clip.source[-9:]: match.error for match in rose.search(footage.thing("cup")).matches}
    assert errors["first.mp4"] + 0.05 < errors["econd.mp4"] == pytest.approx(errors["fresh.mp4"], abs=0.04)


@pytest.mark.parametrize("cause", ["forgotten", "less detail", "no pictures"])
def test_nothing_is_reused_from(patches, tmp_path, cause):
    patches("first.mp4", SCENE, detail=0.5 if cause == "less detail" else 1, pictures=cause != "no pictures")
    with Rose(tmp_path / "memory") as rose:
        assert cause != "forgotten" or rose.forget(everything=True) == (1, 0)
    second = patches("second.mp4", seen_again(SCENE))
    shutil.rmtree(tmp_path / "memory")
    assert second >= patches("alone.mp4", seen_again(SCENE))
