"""Laps past three scenes. The cup stands in the second lap, and a small helmet in the third."""

import shutil
from dataclasses import replace

import cv2
import numpy as np
import pytest

from rose_ros import Rose, Scope
from rose_ros.demo import footage
from rose_ros.memory import Memory, rows
from rose_ros.memory.check import check
from rose_ros.memory.merge import merge
from rose_ros.models.dictionary import Dictionary
from rose_ros.recording.atom_map import AtomMap
from rose_ros.recording.keyframes import Shot
from rose_ros.recording.thinning import Thinner
from rose_ros.records import CALENDAR, SECOND, Clip, Pose, Viewpoint
from rose_ros.settings import Settings

LAPS, LAP = 14, 100 * SECOND
THINGS = {1: ("cup", (380, 240, 180, 165)), 2: ("helmet", (120, 120, 48, 36))}


def frames(lap):
    random = np.random.default_rng(lap)
    for name in "garage", "launchpad", "portrait":
        image = list(footage.pan(name, 3))[1]
        image = footage.place(image, *THINGS[lap]) if lap in THINGS and name == "launchpad" else image
        warp = cv2.getRotationMatrix2D((320, 240), random.uniform(-2, 2), 1.08)
        warp[:, 2] += random.uniform(-12, 12, 2)
        yield cv2.convertScaleAbs(cv2.warpAffine(image, warp, (640, 480)), alpha=random.uniform(0.85, 1.1))


def start(lap):
    return CALENDAR + lap * LAP


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    with Rose(tmp_path_factory.mktemp("laps")) as rose:
        rose.memory.adopt(rose.pipeline.identity)
        revisits = rose.pipeline.record_into(rose.memory)
        for lap in range(LAPS):
            draft = rose.pipeline.begin(revisits)
            for n, image in enumerate(frames(lap)):
                view = Viewpoint(Pose("map", "", (5.0 * n, 0, 1), (0, 0, 0, 1)))
                shot = Shot(start(lap) + 2 * n * SECOND, image, image, (640, 480), lambda view=view: view, start(lap))
                rose.pipeline.add([(draft, shot)])
            end = start(lap) + 5 * SECOND
            rose.memory.put(draft.builder.build(Clip(str(lap), f"/bags/{lap}", start(lap), end, end, "/front")))
        yield rose


@pytest.fixture
def fill(whole, tmp_path):
    """Copies the laps, each as `change` makes it, into a memory that has room for about half of them."""
    opened = []

    def copy(change=lambda lap, recording: recording, **settings):
        opened.append(rose := Rose(tmp_path / str(len(opened)), **{"budget_mb": 1} | settings))
        rose.memory.adopt(whole.pipeline.identity)
        whole.pipeline.record_into(rose.memory)
        for lap in range(LAPS):
            rose.memory.put(change(lap, whole.memory.load(str(lap))))
            assert rose.memory.usage()[1] <= rose.memory.budget.limit
        return rose

    yield copy
    for rose in opened:
        rose.close()


def laps(memory):
    """Each lap that is left, with its keyframes."""
    return {int(clip.id): len(memory.keyframes(clip.id)) for clip in reversed(memory.clips())}


def thin_all(memory):
    thinner = Thinner(memory)
    while thinner.thin(1):
        pass


def test_repeats_go_before_what_was_seen_once_and_the_newest_laps_stay_whole(whole, fill):
    rose = fill()
    left = laps(rose.memory)
    assert list(left.items())[:2] == [(1, 1), (2, 1)] and 3 not in left and left[LAPS - 2] == left[LAPS - 1] == 3
    for lap, (name, _) in THINGS.items():
        before, after = (one.search(footage.thing(name)).matches[0] for one in (whole, rose))
        assert after.seen and (after.clip.id, after.sighting.stamp) == (str(lap), before.sighting.stamp)
    assert rose.search(footage.thing("motorcycle"), latest=True).matches[0].clip.id == str(LAPS - 1)
    assert check(rose.memory).ok


def test_what_is_kept_of_a_clip_is_as_it_was(whole, fill):
    before, after = whole.memory.load("2"), fill().memory.load("2")
    assert after.clip == before.clip and after.keyframes[0].picture == before.keyframes[1].picture
    old, new = (AtomMap.of_clip(Dictionary(), one.arrays) for one in (before, after))
    originals = {window.area: window for window in old.windows(1)}
    assert 1 < len(new.windows(0)) < len(originals)
    for window in new.windows(0):
        assert np.array_equal(window.rows[window.layout], originals[window.area].rows[originals[window.area].layout])


def test_nothing_goes_before_the_budget_is_reached(whole, fill):
    rose = fill(budget_mb=2.5)
    rose.memory.budget.prepare()
    assert rose.memory.budget.taken() > rose.memory.budget.limit / 2
    assert [rose.memory.load(str(lap)).keyframes for lap in range(LAPS)] == [
        whole.memory.load(str(lap)).keyframes for lap in range(LAPS)
    ]


def test_dropped_time_is_not_claimed(fill, tmp_path):
    rose, motorcycle = fill(), footage.thing("motorcycle")
    ((first, last),) = rose.memory.searched(early := Scope(start(2), start(3)))
    assert start(2) + 2 * SECOND == first < last < start(2) + 4 * SECOND
    with Rose(tmp_path / "fleet") as fleet:
        merge(fleet.memory, [rose.memory])
        for one, scope in (rose, early), (fleet, early), (rose, Scope(camera="/bags/2")):
            answer = one.search(motorcycle, scope=scope)
            assert answer.verdict == "unknown" and "repeat" in answer.message
    for scope in Scope(), Scope(start(LAPS - 1), start(LAPS)), Scope(start(2), camera="/front"):
        assert rose.search(footage.thing("cat"), scope=scope).verdict == "not_seen"


def moved(lap, recording):
    view = Viewpoint(Pose("map", "", (0.0, 10.0 * lap, 1), (0, 0, 0, 1)))
    return replace(recording, keyframes=[replace(keyframe, viewpoint=view) for keyframe in recording.keyframes])


@pytest.mark.parametrize(
    "change",
    [
        moved,
        lambda lap, one: replace(one, clip=replace(one.clip, camera=f"/camera{lap}")),
        lambda lap, one: replace(one, clip=replace(one.clip, start=start(99 - lap), end=start(99 - lap) + SECOND)),
    ],
    ids=["elsewhere", "by another camera", "earlier"],
)
def test_what_looks_the_same_but_is_no_later_view_repeats_nothing(fill, change):
    left = laps(fill(change).memory)
    assert sorted(left) == list(range(LAPS - len(left), LAPS)) and set(left.values()) == {3} and len(left) < LAPS - 3


@pytest.mark.parametrize(
    ("gone", "kept"), [({"viewpoint": Viewpoint()}, {1, 2}), ({"picture": b""}, {1})], ids=["poses", "pictures"]
)
def test_it_works_without(whole, tmp_path, gone, kept):
    with Memory(tmp_path) as memory:
        for recording in map(whole.memory.load, map(str, range(8))):
            memory.put(replace(recording, keyframes=[replace(keyframe, **gone) for keyframe in recording.keyframes]))
        thin_all(memory)
        assert kept <= laps(memory).keys() and sum(laps(memory).values()) < 10


def test_footage_that_was_forgotten_no_longer_repeats_anything(whole, tmp_path):
    with Memory(shutil.copytree(whole.memory.folder, tmp_path / "copy")) as memory:
        assert Thinner(memory).thin(1) == "reviewed"
        memory.forget(scope=Scope(start(1)))
        thin_all(memory)
        assert laps(memory) == {0: 3}


def test_the_age_limit_takes_thinned_clips_too(whole, tmp_path):
    with Memory(tmp_path, Settings(max_age_days=1)) as memory:
        for lap in range(1, 6):
            memory.put(whole.memory.load(str(lap)), recorded=1_700_000_000 if lap == 1 else None)
        thin_all(memory)
        assert laps(memory)[1] == 1
        memory.tidy()
        assert 1 not in laps(memory) and laps(memory)[2] == 1


def test_a_damaged_clip_does_not_stop_it(whole, tmp_path):
    with Memory(shutil.copytree(whole.memory.folder, tmp_path / "copy")) as memory:
        with memory.database.write() as db:
            db.executemany(
                "UPDATE contents SET checksum = 0 WHERE number = ?", [(rows.number_of(db, n),) for n in "04"]
            )
        thin_all(memory)
        assert laps(memory) == {0: 0, 1: 1, 2: 1, 4: 0, LAPS - 1: 3}


def test_a_search_begins_again_if_its_clip_is_thinned_under_it(whole, tmp_path):
    with Rose(shutil.copytree(whole.memory.folder, tmp_path / "copy")) as rose:
        answer = rose.search(footage.thing("cup"), progress=lambda at: at.looks == 1 and thin_all(rose.memory))
        first = answer.matches[0]
        assert first.seen and first.sighting.stamp == start(1) + 2 * SECOND and laps(rose.memory)[1] == 1


def test_what_had_no_repeat_at_first_is_reviewed_again(whole, tmp_path):
    with Memory(tmp_path) as memory:
        memory.put(whole.memory.load("0"))
        other = whole.memory.load("3")
        memory.put(replace(other, clip=replace(other.clip, camera="/back")))
        thin_all(memory)
        assert laps(memory) == {0: 3, 3: 3}
        for lap in range(4, 10):
            memory.put(whole.memory.load(str(lap)))
        thin_all(memory)
        assert 0 not in laps(memory) and laps(memory)[3] == 3
