"""A robot looks along x at a wall 3 m away, from several places. Cups stand 1 m before the wall."""

from dataclasses import replace

import numpy as np
import pytest

from rose_ros import Clip, Near, Pose, Rose, Scope, pixels
from rose_ros.demo import footage
from rose_ros.geometry import depth
from rose_ros.geometry.lens import Lens
from rose_ros.recording.keyframes import Shot
from rose_ros.records import SECOND, Viewpoint

LEFT, RIGHT = (2.0, 0.5, 0.9), (2.0, -0.4, 0.9)
CUP = footage.thing("cup")[:, ::-1]


@pytest.fixture(scope="module")
def described(pipeline):
    """described(y, cups, person, dark): a keyframe from (0, y). The person stands before the left cup."""
    known = {}

    def describe(y, cups, person, dark):
        viewpoint = Viewpoint(Pose("map", "run", (0, y, 1), (-0.5, 0.5, -0.5, 0.5)), None, (0.75, 1.0, 0.5, 0.5))
        image, metres, lens = next(footage.pan("launchpad", 2)), np.full((480, 640), 3, np.float32), Lens.of(viewpoint)
        things = [(footage.thing("cup"), point, 0.2) for point in cups]
        for sprite, point, half in things + [(footage.scene("park"), (1, (y + LEFT[1]) / 2, 0.95), 0.2)] * person:
            middle, ahead = lens.project(point)
            box = pixels.frame_box(
                (*(middle - half / ahead * lens.focal), *(middle + half / ahead * lens.focal)), (640, 480)
            )
            pixels.cut(image, box)[:], pixels.cut(metres, box)[:] = pixels.resize(sprite, *box[2:]), ahead
        image //= 12 if dark else 1
        viewpoint = replace(viewpoint, depth=depth.pack(metres, lens, lens))
        return pipeline.add([(pipeline.begin(), Shot(0, image, image, (640, 480), lambda: viewpoint, 0))])[0]

    return lambda *key: known.get(key) or known.setdefault(key, describe(*key))


@pytest.fixture
def rose(tmp_path, pipeline, described):
    def drive(start, cups, person=False, dark=False, with_depth=True, ys=(-0.3, 0.4)):
        builder = pipeline.begin().builder
        for second, y in enumerate(ys, start):
            one = described(y, cups, person, dark)
            viewpoint = one.keyframe.viewpoint if with_depth else replace(one.keyframe.viewpoint, depth=b"")
            builder.add(replace(one.keyframe, stamp=second * SECOND, viewpoint=viewpoint), one.windows)
        rose.memory.adopt(pipeline.identity)
        rose.memory.put(builder.build(Clip(str(start), "/camera", start * SECOND, *[second * SECOND] * 2)))

    with Rose(tmp_path) as rose:
        rose.drive = drive
        yield rose


def summary(answer):
    """Of each place: y, and the seconds when it was first seen, last seen and gone."""
    stamps = ((one.position.point[1], one.first_seen, one.last_seen, one.gone_since) for one in answer.places)
    return [(round(y, 1), *(stamp and stamp // SECOND for stamp in times)) for y, *times in stamps]


@pytest.mark.parametrize("with_depth", [True, False])
def test_several_passes_are_one_place_with_a_position_and_a_goal(rose, with_depth):
    for start in 0, 10, 20:
        rose.drive(start, (LEFT,), with_depth=with_depth)
    answer = rose.search(CUP, latest=True)
    (place,), sighting = answer.places, answer.matches[0].sighting
    assert summary(answer) == [(0.5, 0, 21, None)] and (sighting.position, sighting.goal) == (
        place.position,
        place.goal,
    )
    assert np.linalg.norm(np.subtract(place.position.point, LEFT)) < place.position.error_m < 0.5
    assert place.goal.position == pytest.approx((0.4, 0.42, 0), abs=0.05)


def test_one_view_without_depth_gives_no_position(rose):
    rose.drive(0, (LEFT,), with_depth=False, ys=[0.4])
    answer = rose.search(CUP)
    assert answer.seen and answer.matches[0].sighting.position is None and answer.places == []
    assert rose.search(CUP, scope=Scope(near=Near(2, 0.5, 1, of_object=True))).verdict == "unknown"


def test_two_alike_objects_are_two_places_and_near_can_mean_either(rose):
    rose.drive(0, (LEFT, RIGHT))
    assert sorted(y for y, *_ in summary(rose.search(CUP))) == [-0.4, 0.5]
    there, nowhere = (rose.search(CUP, scope=Scope(near=Near(2, y, 0.3, of_object=True))) for y in (-0.4, 2))
    assert [y for y, *_ in summary(there)] == [-0.4] and nowhere.verdict == "not_seen"


def test_an_object_that_moved_leads_with_its_new_place_and_is_gone_from_the_old(rose):
    for start, cups in (0, (LEFT,)), (10, ()), (20, (RIGHT,)):
        rose.drive(start, cups)
    for latest in False, True:
        answer = rose.search(CUP, latest=latest)
        assert summary(answer) == [(-0.4, 20, 21, None), (0.5, 0, 1, 10)] and answer.matches[0].clip.id == "20"


@pytest.mark.parametrize(
    "later", [{"cups": (LEFT,), "person": True}, {"cups": (LEFT,), "dark": True}, {"cups": (), "with_depth": False}]
)
def test_neither_someone_in_the_way_nor_darkness_nor_a_view_without_depth_makes_it_gone(rose, later):
    rose.drive(0, (LEFT,))
    rose.drive(10, **later)
    assert [(y, gone) for y, *_, gone in summary(rose.search(CUP, latest=True))] == [(0.5, None)]


def test_an_object_that_is_back_is_not_gone(rose):
    for start, cups in (0, (LEFT,)), (10, ()), (20, (LEFT,)):
        rose.drive(start, cups)
    assert summary(rose.search(CUP)) == [(0.5, 0, 21, None)]
    assert summary(rose.search(CUP, scope=Scope(until=15 * SECOND))) == [(0.5, 0, 1, 10)]


def test_a_thing_asked_for_in_words_has_a_place_and_can_be_gone_from_it(rose):
    for start, cups in (0, (LEFT,)), (10, ()):
        rose.drive(start, cups)
    assert summary(rose.search(text="a cup of coffee", latest=True)) == [(0.5, 0, 1, 10)]
