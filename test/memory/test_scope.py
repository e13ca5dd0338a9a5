import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rose_ros.errors import RoseError
from rose_ros.memory import in_scope
from rose_ros.memory.coverage import MAX_SPANS, spans
from rose_ros.records import SECOND, Near, Scope


def ids(memory, **scope):
    return sorted(clip.id for clip in memory.clips(Scope(**scope)))


def test_time_camera_and_robot_narrow_the_clips(memory, recording):
    memory.put(recording(0, robot="a"))
    memory.put(recording(1, source="day.mcap", camera="/back", robot="b"))
    memory.put(recording(2, source="day.mcap", robot="b"))
    assert ids(memory, since=5 * SECOND, until=10 * SECOND) == ["c0", "c1"]
    assert ids(memory, since=6 * SECOND, until=9 * SECOND) == []
    assert ids(memory, until=0) == ["c0"]
    assert ids(memory, since=-(10**30), until=10**30) == ["c0", "c1", "c2"]
    assert ids(memory, camera="/front") == ["c0", "c2"]
    assert ids(memory, camera="day.mcap") == ["c1", "c2"]
    assert ids(memory, camera="/front", robot="b") == ["c2"]
    assert [clip.id for clip in memory.clips(limit=2)] == ["c2", "c1"]


def test_distances_are_never_taken_across_frames_or_runs(memory, recording):
    memory.put(recording(0, at=[(1, 1)], frame="odom", run="monday", robot="a"))
    memory.put(recording(1, at=[(1, 1)], frame="odom", run="tuesday", robot="b"))
    memory.put(recording(2, at=[(1, 1)]))
    memory.put(recording(3))
    assert ids(memory, near=Near(0, 0, 2)) == ["c2"]
    assert ids(memory, near=Near(0, 0, 2, "odom")) == ["c1"]
    assert ids(memory, near=Near(0, 0, 2, "odom"), robot="a") == ["c0"]
    assert ids(memory, near=Near(0, 0, 2, "odom", "monday")) == ["c0"]
    assert ids(memory, near=Near(0, 0, 2, "earth")) == []
    scope = memory.resolve(Scope(near=Near(0, 0, 2, "odom")))
    assert [in_scope(scope, memory.keyframes(f"c{n}")[0]) for n in range(4)] == [False, True, False, False]


def test_a_clip_is_near_exactly_when_one_of_its_keyframes_is(memory, recording):
    random = np.random.default_rng(0)
    places = {f"c{n}": (random.uniform(0, 10, 2) + random.normal(0, 1, (3, 2))).tolist() for n in range(25)}
    for n, at in enumerate(places.values()):
        memory.put(recording(n, at=at))
    for x, y, radius in random.uniform(0, (10, 10, 4), (50, 3)).tolist():
        expected = [name for name, at in places.items() if min(math.dist(p, (x, y)) for p in at) <= radius]
        assert ids(memory, near=Near(x, y, radius)) == sorted(expected)


def test_a_keyframe_counts_for_as_long_as_it_stayed_in_view(recording):
    keyframe = recording(0).keyframes[1]
    assert not in_scope(Scope(since=2 * SECOND), keyframe)
    assert in_scope(Scope(since=2 * SECOND), keyframe, last_seen=2 * SECOND)
    assert not in_scope(Scope(until=0), keyframe, last_seen=2 * SECOND)


@pytest.mark.parametrize(
    "scope", [Scope(since=2, until=1), Scope(near=Near(0, 0, -1)), Scope(near=Near(math.nan, 0, 1))]
)
def test_a_senseless_scope_is_refused(memory, scope):
    with pytest.raises(RoseError):
        memory.clips(scope)


def test_near_is_in_the_run_that_the_time_filter_means_and_says_so(memory, recording):
    for n, run in (5, "today"), (0, "last year"):  # an old bag, imported afterwards
        memory.put(recording(n, at=[(1, 1)], run=run))
    assert ids(memory, near=Near(0, 0, 2)) == ["c5"]
    assert ids(memory, near=Near(0, 0, 2), until=9 * SECOND) == ["c0"]
    notes = memory.left_out(Scope(near=Near(0, 0, 2)))
    assert notes == ["near is in run today of map", "left out 1 clip of other runs or without poses"]


def test_a_bag_goes_by_the_name_that_is_printed_for_it(memory, recording):
    memory.put(recording(0, source="/data/day 1"))
    memory.put(recording(1, source="/data/day 1", camera="/back"))
    assert (ids(memory, camera="day 1"), ids(memory, camera="day 1 /back")) == (["c0", "c1"], ["c1"])
    assert ids(memory, camera="back") == []


def test_only_the_time_near_the_point_counts_as_searched(memory, recording):
    memory.put(recording(0, at=[(0, 0), (0, 1), (0, 9), (0, 9), (0, 0)]))
    assert memory.searched(Scope(near=Near(0, 0, 2))) == [(0, SECOND), (4 * SECOND, 5 * SECOND)]


def test_each_clip_has_its_own_times_near_the_point_and_they_follow_its_changes(memory, recording):
    near = Scope(near=Near(0, 0, 2))
    memory.put(recording(0, at=[(0, 9), (0, 0), (0, 1), (0, 9)]))
    memory.put(recording(1, at=[(0, 9), (0, 9), (0, 1), (0, 0)]))
    assert memory.searched(near) == [(SECOND, 2 * SECOND), (12 * SECOND, 15 * SECOND)]
    memory.put(recording(0, at=[(0, 9), (9, 0)]))
    assert ids(memory, near=near.near) == ["c1"]


STRETCHES = st.lists(st.tuples(st.integers(0, 60), st.integers(0, 9)), max_size=8)


@given(STRETCHES, STRETCHES, st.integers(0, 30), st.integers(30, 70))
def test_spans_are_the_clips_joined_over_a_second_less_their_holes(clips, holes, since, until):
    def expected(time):
        joined = [(a, b + m) for a, n in clips for b, m in clips if a <= b <= a + n + 1]
        covered = any(first <= time <= last for first, last in joined)
        return covered and since <= time <= until and not any(a < time < a + n for a, n in holes)

    (starts, lengths), gaps = (np.array(one, np.int64).reshape(-1, 2).T * SECOND for one in (clips, holes))
    found = spans(starts, starts + lengths, gaps.cumsum(axis=0).T, Scope(since * SECOND, until * SECOND))
    assert found == sorted(found)
    for time in np.arange(0, 70, 0.5):
        assert any(first <= time * SECOND <= last for first, last in found) == expected(time), time


def test_too_many_spans_lose_the_shortest_and_bridge_no_gap():
    starts = np.arange(3 * MAX_SPANS) * 10 * SECOND
    ends = starts + np.tile([1, 5, 1], MAX_SPANS) * SECOND
    assert spans(starts, ends, np.zeros((0, 2), np.int64), Scope()) == list(zip(starts[1::3], ends[1::3], strict=True))


def test_the_path_is_thinned_evenly(memory, recording):
    for n in range(3):
        memory.put(recording(n, at=[(3 * n + k, 0) for k in range(3)]))
    assert [pose.position[0] for pose in memory.path(limit=5)] == [0, 2, 4, 6, 8]
    assert [pose.position[0] for pose in memory.path(Scope(since=21 * SECOND))] == [7, 8]
