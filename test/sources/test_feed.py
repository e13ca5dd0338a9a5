"""Clocks, as bags and the recorder both meet them."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rose_ros.geometry import Locator
from rose_ros.records import SECOND
from rose_ros.settings import Settings
from rose_ros.sources.feed import Feed

BOOT, GPS_EPOCH = 500 - 1.7e9, 18 - 315_964_800
PIXELS = np.zeros((2, 2, 3), np.uint8)


def drive(ros, camera=0, poses=0, delay=0.05, seconds=8, arrive=lambda time: time):
    """The base is at x = the true time. `camera` and `poses` are clocks' offsets. Gives times, xs and what was said."""
    locator, said, frames = Locator(Settings(), "run"), [], []
    feed, offset = Feed("/image", locator, said.append), camera if callable(camera) else lambda _: camera
    for time in np.arange(0, seconds, 0.2).tolist():
        if poses is not None:
            locator.add_transforms(msg := ros.tf(time + poses, "map", "base_link", (time, 0, 0)))
            locator.clock.add_transforms(msg, ros.stamp(arrive(time)))
        late = delay(time) if callable(delay) else delay
        new = feed.add(ros.raw(PIXELS, time=time + offset(time)), ros.stamp(arrive(time) + late))
        frames += [(frame, frame.locate()) for frame in new]
    frames += [(frame, frame.locate()) for frame in feed.flush(ended=True)]
    times = np.array([(frame.stamp - ros.START) / SECOND for frame, _ in frames])
    return times, np.array([view.pose.position[0] if view.pose else np.nan for _, view in frames]), said


TRUE = np.arange(0, 8, 0.2)


@given(st.floats(0.5, 1e8) | st.floats(-1.6e9, -2) | st.sampled_from([BOOT, GPS_EPOCH]))
def test_a_camera_on_another_clock_is_corrected_from_its_first_frame_and_that_is_said_once(ros, offset):
    times, xs, (said,) = drive(ros, offset)
    assert times == pytest.approx(TRUE, abs=0.31) and xs == pytest.approx(TRUE, abs=0.31)
    assert ("ahead of" if offset > 0 else "behind") in said


@pytest.mark.parametrize("offset", [37, 18, GPS_EPOCH, -3600, 19_800])
def test_a_well_known_offset_is_taken_out_exactly(ros, offset):
    assert drive(ros, offset, delay=0.2)[1] == pytest.approx(TRUE, abs=1e-6)


@pytest.mark.parametrize(
    "case",
    [
        {"delay": 1.2},
        {"delay": lambda time: max(0.05, 6 - time) if time > 2 else 0.05},  # a stall, and the burst after it
        {"camera": BOOT, "poses": BOOT},  # a simulation
        {"camera": BOOT, "poses": BOOT, "arrive": lambda time: 3 * time},
        {"camera": -86_400, "poses": None},  # played again
        {"camera": BOOT, "poses": None, "arrive": lambda time: time / 50},  # converted from files
        {"arrive": lambda time: time / 10},
    ],
)
def test_stamps_that_are_only_late_or_agree_with_the_poses_stay(ros, case):
    times, _, said = drive(ros, **case)
    assert (times - case.get("camera", 0), said) == (pytest.approx(TRUE, abs=1e-5), [])


@pytest.mark.parametrize("offset", [BOOT, 37, GPS_EPOCH])
def test_without_poses_a_clock_that_cannot_be_a_replay_is_corrected(ros, offset):
    assert drive(ros, offset, None)[0] == pytest.approx(TRUE, abs=0.06)


def test_poses_on_another_clock_are_looked_up_there(ros):
    times, xs, (said,) = drive(ros, 0, BOOT)
    assert (times, xs, "poses" in said) == (pytest.approx(TRUE), pytest.approx(TRUE, abs=0.01), True)


@pytest.mark.parametrize(("before", "after"), [(0, 37), (BOOT, 0), (BOOT, BOOT - 300), (37, 0)])
def test_a_clock_that_is_set_midway_is_followed(ros, before, after):
    times, xs, _ = drive(ros, lambda time: before if time < 4 else after)
    assert times == pytest.approx(TRUE, abs=0.06) and xs == pytest.approx(TRUE, abs=0.06)


@pytest.mark.parametrize("drift", [0.003, -0.003])
def test_a_drifting_clock_is_followed(ros, drift):
    times, *_ = drive(ros, lambda time: BOOT + drift * time, None, seconds=400)
    assert times == pytest.approx(np.arange(0, 400, 0.2), abs=0.45)
