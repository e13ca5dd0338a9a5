from itertools import pairwise

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from rose_ros.recording.keyframes import Cut, Hold, Shot
from rose_ros.recording.live.backlog import Backlog
from rose_ros.records import Viewpoint


def shot(stamp):
    return Shot(stamp, None, None, (0, 0), Viewpoint, 0)


def drain(backlog):
    return [event for batch in iter(backlog.take, []) for event in batch]


def test_burst_is_thinned_evenly_and_the_newest_stays():
    backlog = Backlog(6)
    for stamp in range(1, 121):
        backlog.add(shot(stamp))
    kept = [event.stamp for event in drain(backlog)]
    assert (len(kept), kept[-1], backlog.dropped) == (6, 120, 114)
    assert np.diff([0, *kept]).max() <= 2 * 120 / 6


def test_steady_overload_leaves_no_long_gap():
    backlog, taken = Backlog(6), []
    for stamp in range(1, 1000):
        backlog.add(shot(stamp))
        if stamp % 4 == 0:
            taken += [event.stamp for event in backlog.take()]
    assert np.diff(taken).max() <= 8


@given(st.lists(st.tuples(st.integers(1, 4), st.integers(0, 3), st.integers(0, 2)), max_size=30))
def test_thinning_never_joins_clips_or_holds_the_wrong_keyframe(clips):
    backlog, taken, stamp, clip_of = Backlog(3), [], 0, {}
    for number, (shots, holds, takes) in enumerate(clips):
        for _ in range(shots):
            stamp += 1
            clip_of[stamp] = number
            backlog.add(shot(stamp))
        for event in [Cut(stamp)] + [Hold(stamp)] * holds:
            backlog.add(event)
        assert backlog.keyframes <= 3
        for _ in range(takes):
            taken += backlog.take()
    rest = drain(backlog)
    assert len(rest) <= 3 * 3 + 2
    for before, after in pairwise(taken + rest):
        if isinstance(before, Shot):
            assert clip_of[before.stamp] == clip_of[after.stamp if isinstance(after, Shot) else after.end]
    last = 0
    for event in taken + rest:  # the first keyframe of each run that was dropped is named by the next event
        if isinstance(event, Shot) or (isinstance(event, Cut) and event.end > last):
            now = event.stamp - 1 if isinstance(event, Shot) else event.end
            assert event.missed == (last + 1 if now > last else None)
            last = now + isinstance(event, Shot)
    shown = None
    for event in taken + rest:
        shown = event.stamp if isinstance(event, Shot) else shown
        assert not isinstance(event, Hold) or event.until == shown
