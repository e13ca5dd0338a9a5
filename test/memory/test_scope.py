import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rose_ros.errors import RoseError
from rose_ros.memory import in_scope
from rose_ros.memory.scope import MAX_SPANS, spans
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


@given(st.lists(st.tuples(st.integers(0, 60), st.integers(0, 9)), max_size=8))
def test_spans_join_clips_less_than_two_seconds_apart(clips):
    expected = []
    for start, length in sorted(clips):
        if expected and start - expected[-1][1] < 2:
            expected[-1][1] = max(expected[-1][1], start + length)
        else:
            expected.append([start, start + length])
    starts, lengths = np.array(clips, np.int64).reshape(-1, 2).T * SECOND
    assert spans(starts, starts + lengths, Scope()) == [(a * SECOND, b * SECOND) for a, b in expected]


def test_too_many_spans_lose_the_shortest_and_bridge_no_gap():
    starts = np.arange(3 * MAX_SPANS) * 10 * SECOND
    ends = starts + np.tile([1, 5, 1], MAX_SPANS) * SECOND
    assert spans(starts, ends, Scope()) == list(zip(starts[1::3], ends[1::3], strict=True))


def test_the_path_is_thinned_evenly(memory, recording):
    for n in range(3):
        memory.put(recording(n, at=[(3 * n + k, 0) for k in range(3)]))
    assert [pose.position[0] for pose in memory.path(limit=5)] == [0, 2, 4, 6, 8]
    assert [pose.position[0] for pose in memory.path(Scope(since=21 * SECOND))] == [7, 8]
