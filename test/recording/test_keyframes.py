from itertools import pairwise

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rose_ros.demo import footage
from rose_ros.errors import RoseError
from rose_ros.recording.keyframes import Cut, Cutter, Hold, Shot
from rose_ros.records import SECOND, Frame

VIEW = next(footage.pan("garage", 2))
SMALL = cv2.resize(VIEW, (160, 120), interpolation=cv2.INTER_AREA)


def moving(seconds):
    return np.roll(SMALL, round(seconds * 37) % 160, axis=1)


def play(times, picture=moving, clip_seconds=30):
    """The events for frames at these seconds, and the seconds of the frames that were decoded."""
    cutter, events, decoded = Cutter(clip_seconds), [], []
    for time in times:
        events += cutter.push(Frame(round(time * SECOND), lambda time=time: decoded.append(time) or picture(time)))
    return events + cutter.flush(), decoded


def shots(events):
    return [event.stamp / SECOND for event in events if isinstance(event, Shot)]


def clips(events):
    return [(a.start / SECOND, b.end / SECOND) for a, b in pairwise(events) if isinstance(b, Cut)]


def noisy(image, seconds):
    """Sensor noise, flicker of the whole frame, and rolling bands."""
    rng = np.random.default_rng(round(seconds * 1000))
    bands = 0.06 * np.sin(np.arange(len(image)) / 20 + rng.uniform(0, 7))[:, None, None]
    noise = 6 * rng.standard_normal(image.shape, np.float32)
    return (image * (rng.uniform(0.92, 1.08) + bands).astype(np.float32) + noise).clip(0, 255).astype(np.uint8)


@pytest.mark.parametrize("fps", [2, 5, 15, 30])
def test_a_changing_view_has_a_keyframe_in_every_second_and_few_more(fps):
    events, decoded = play(np.arange(20 * fps) / fps)
    assert np.diff(shots(events)).max() <= 1.001
    assert len(shots(events)) <= 24
    assert len(decoded) <= 8 * 20


@pytest.mark.parametrize("appears", np.arange(6, 7, 0.17))
def test_an_object_in_a_parked_view_for_one_second_is_kept(appears):
    shown = footage.place(VIEW, "cup", (300, 200, 28, 28))
    events, _ = play(np.arange(300) / 30, lambda time: shown if appears <= time < appears + 1 else VIEW)
    assert any(appears <= time < appears + 1 for time in shots(events))


def test_the_sharper_frame_is_preferred():
    events, _ = play(np.arange(60) / 10, lambda t: moving(t) if round(t * 10) % 4 == 0 else cv2.blur(moving(t), (9, 3)))
    assert len(shots(events)) >= 6
    assert all(round(time * 10) % 4 == 0 for time in shots(events)[:-1])


def test_parked_robot_stores_nothing_new_yet_sees_until_now():
    events, decoded = play(np.arange(600) / 30, lambda time: noisy(VIEW, time))
    assert len(shots(events)) == len(clips(events)) == 1
    assert isinstance(events[-1], Hold) and events[-1].until > 19.4 * SECOND
    assert len(decoded) < 50


def test_an_object_put_down_after_parking_starts_a_clip_where_the_hold_ends():
    shown = footage.place(VIEW, "cup", (80, 300, 40, 40))
    events, _ = play(np.arange(75) / 5, lambda time: noisy(shown if time >= 13 else VIEW, time))
    hold = [event for event in events if isinstance(event, Hold)][-1]
    assert 13 <= shots(events)[1] < 14 and len(shots(events)) == 2
    assert clips(events)[1][0] == hold.until / SECOND


def test_darkness_makes_no_clip_and_ends_the_open_one():
    black = np.full_like(VIEW, 4)
    events, _ = play(np.arange(100) / 5, lambda time: moving(time) if 5 <= time < 10 else noisy(black, time))
    ((start, end),) = clips(events)
    assert 5 <= start < 5.7 and 9.8 <= end < 11.5
    assert len(shots(events)) >= 5 and all(5 <= time < 10 for time in shots(events))


@pytest.mark.parametrize("resumes", [20, 1e9, 0.5])
def test_gaps_and_clock_jumps_end_the_clip(resumes):
    events, _ = play([*np.arange(10, 14, 0.25), *np.arange(resumes, resumes + 2, 0.25)])
    assert clips(events) == [(10, 13.75), (resumes, resumes + 1.75)]


def test_a_change_of_resolution_is_a_keyframe_with_the_sources_size():
    large = cv2.resize(VIEW, (1920, 1440))
    events, _ = play(np.arange(20) / 5, lambda time: VIEW if time < 2 else large)
    assert [(e.size, e.image.shape[1]) for e in events if isinstance(e, Shot)] == [
        ((640, 480), 640),
        ((1920, 1440), 1920),
    ]


def test_a_frame_that_cannot_be_decoded_loses_no_event():
    def broken():
        raise RoseError("short data")

    cutter = Cutter(30)
    cutter.push(Frame(0, lambda: VIEW))
    with pytest.raises(RoseError):
        cutter.push(Frame(10 * SECOND, broken))
    assert [type(event) for event in cutter.flush()] == [Shot, Cut]


@given(
    st.lists(st.tuples(st.sampled_from([0, -0.05, 0.03, 0.2, 0.5, 1.1, 2.9, 4, -9]), st.integers(0, 3)), max_size=60),
    st.sampled_from([1, 2.5, 30]),
)
def test_any_stream_gives_whole_clips_within_the_length(steps, clip_seconds):
    pictures = [np.zeros_like(SMALL), SMALL, moving(1), moving(2)]
    cutter, events, stamp = Cutter(clip_seconds), [], 1000 * SECOND
    for step, picture in steps:
        stamp += round(step * SECOND)
        events += cutter.push(Frame(stamp, lambda picture=picture: pictures[picture]))
    kept, closed = [], False
    for event in events + (last := cutter.flush()):
        if isinstance(event, Shot):
            kept.append(event)
        elif isinstance(event, Cut):
            (start,) = {shot.start for shot in kept}
            stamps = [shot.stamp for shot in kept]
            assert start <= stamps[0] and stamps == sorted(set(stamps))
            assert stamps[-1] <= event.end <= start + clip_seconds * SECOND
            kept, closed = [], True
        else:
            assert closed and not kept
    assert not kept
    # A frame that shows anything is a keyframe if it is the first, or follows a gap or a jump.
    lit = [step for step, picture in steps if picture]
    assert len(shots(events + last)) >= (steps[:1] != [] and steps[0][1] != 0)
    assert len(shots(events + last)) >= sum(step in (4, -9) for step in lit)


def with_clock(image, seconds, place=(380, 28), scale=0.7, colour=(255, 255, 255), decimals=0):
    image, (minutes, rest) = image.copy(), divmod(seconds + 3585, 60)
    text = f"2024-01-01 {11 + int(minutes) // 60}:{int(minutes) % 60:02}:{rest:06.3f}"[: 19 + decimals + bool(decimals)]
    for shade, stroke in ((0, 0, 0), 4), (colour, 2):
        cv2.putText(image, text, place, cv2.FONT_HERSHEY_SIMPLEX, scale, shade, stroke, cv2.LINE_AA)
    return image


@pytest.mark.parametrize(
    ("clock", "most"),
    [
        ({}, 2),
        ({"place": (10, 465), "scale": 1.3, "colour": (255, 255, 0)}, 2),
        ({"place": (10, 20), "scale": 0.45}, 2),
        ({"place": (200, 440), "decimals": 2}, 2),
        ({"place": (150, 250)}, 4),
    ],
)
def test_a_burned_in_clock_leaves_a_camera_parked(clock, most):
    events, _ = play(np.arange(150) / 5, lambda time: with_clock(VIEW, time, **clock))
    assert len(shots(events)) <= most
    assert isinstance(events[-1], Hold) and events[-1].until > 29 * SECOND


def test_an_object_beside_something_that_blinks_is_kept():
    floor = VIEW.copy()
    floor[400:] = 90

    def view(time):
        image = footage.place(floor, "cup", (300, 430, 28, 28)) if time >= 8 else floor.copy()
        image[425:465, 420:460] = 255 * (int(time) % 2)
        return image

    assert [int(time) for time in shots(play(np.arange(60) / 5, view)[0]) if time > 3] == [8]


@pytest.mark.parametrize("box", [(80, 300, 28, 28), (40, 8, 28, 28), (560, 60, 28, 28)])
def test_an_object_that_comes_and_goes_beside_a_clock_is_noticed_both_times(box):
    shown = footage.place(VIEW, "cup", box)
    events, _ = play(np.arange(90) / 5, lambda time: with_clock(shown if 8 <= time < 13 else VIEW, time))
    assert [int(time) for time in shots(events) if time > 3] == [8, 13]
