import threading
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import pytest

from rose_ros import Rose
from rose_ros.demo import footage
from rose_ros.errors import RoseError
from rose_ros.memory import Memory
from rose_ros.recording.live import recorder as live
from rose_ros.records import SECOND, Frame, Pose, Scope, Viewpoint

START = 1_700_000_000 * SECOND
GARAGE = list(footage.pan("garage", 8))
CUP = footage.place(next(footage.pan("launchpad", 2)), "cup")


@contextmanager
def stalled(pipeline, monkeypatch):
    """The network does not return until the block ends."""
    go, describe = threading.Event(), pipeline.front_end.describe
    monkeypatch.setattr(pipeline.front_end, "describe", lambda images: go.wait() and describe(images))
    try:
        yield
    finally:
        go.set()


def test_open_clip_is_stored_as_it_grows_and_announced_once_closed(rig, until):
    rig = rig()
    rig.show(GARAGE[:4])
    (growing,) = until(rig.memory.clips)
    assert growing.open and not rig.clips
    rig.show(GARAGE[4:])
    (clip,) = rig.finish()
    assert (clip.id, clip.start, clip.end, clip.open) == (growing.id, START + SECOND // 2, rig.stamp, False)
    assert rig.memory.clips() == [clip]


def test_new_memory_takes_the_recorders_features_before_any_clip(rig, pipeline):
    assert rig().memory.identity == pipeline.identity


def test_pose_that_comes_after_its_frame_was_described_is_kept(rig, until):
    rig, known = rig(), [Viewpoint()]
    for index, image in enumerate(GARAGE[:2]):
        rig.recorder.push("/a", Frame(START + index * SECOND // 2, lambda image=image: image, lambda: known[-1]))
    (clip,) = until(rig.memory.clips)
    known.append(Viewpoint(Pose("map", "run", (1.0, 2.0, 0.0), (0.0, 0.0, 0.0, 1.0))))
    rig.finish()
    assert rig.memory.keyframes(clip.id)[0].viewpoint == known[-1]


def test_closing_saves_the_open_clip(rig, until):
    rig = rig()
    rig.show(GARAGE[:2])
    until(rig.recorder.close)
    assert [(clip.end, clip.open) for clip in rig.memory.clips()] == [(rig.stamp, False)]


def test_closing_gives_up_on_waiting_keyframes_before_it_gives_up_on_the_clip(rig, pipeline, monkeypatch, until):
    monkeypatch.setattr(live, "DESCRIBE_AT_CLOSE_S", 0)
    monkeypatch.setattr(live, "CLOSE_S", 0.01)
    rig = rig()
    backlog = rig.recorder.streams["/a"].backlog
    with stalled(pipeline, monkeypatch):
        rig.show(GARAGE[:2])
        until(lambda: not backlog)
        rig.show(GARAGE[2:])
        assert not rig.recorder.close()
    until(rig.recorder.close)
    assert backlog.dropped and len(rig.memory.keyframes(rig.clips[0].id)) == 1


def test_looped_stamps_close_the_clip_and_ids_stay_unique(rig):
    rig = rig()
    for first in (START, START, 0, START + 10**6 * SECOND):
        rig.stamp = first
        rig.show(GARAGE[:2])
    assert len({clip.id for clip in rig.finish()}) == len(rig.memory.clips()) == 4


def test_resolution_may_change_within_a_clip(rig):
    rig = rig()
    sizes = [(3840, 2160), (480, 640)]
    for size in sizes:
        rig.show([next(footage.pan("garage", 1, size))] * 3)
    assert [keyframe.size for keyframe in rig.memory.keyframes(rig.finish()[0].id)] == sizes


def test_black_frames_make_no_clip(rig):
    rig = rig()
    rig.show([np.zeros_like(GARAGE[0])] * 20)
    assert rig.finish() == rig.memory.clips() == []


def test_unreadable_frames_are_counted_and_said_once_and_the_camera_recovers(rig, caplog):
    def short():
        raise RoseError("the data is 5 bytes")

    rig = rig()
    camera = rig.recorder.streams["/a"].camera
    for index in range(3):
        rig.recorder.push("/a", Frame(START - SECOND + index * SECOND // 5, short))
    assert (camera.unreadable, camera.problem) == (3, "cannot read /a: the data is 5 bytes")
    rig.show(GARAGE[:3])
    assert rig.finish() and not camera.problem
    assert caplog.text.count("cannot read /a") == 1


def test_most_frames_of_a_parked_camera_are_never_decoded_and_none_while_paused(rig):
    rig, decoded = rig(), []
    for index in range(900):
        if index == 600:
            rig.recorder.set_paused(True)
        rig.recorder.push("/a", Frame(START + index * SECOND // 30, lambda i=index: decoded.append(i) or GARAGE[0]))
    assert len(decoded) < 60 and max(decoded) < 600


def test_parked_camera_stores_nothing_new_and_counts_as_seen_until_now(rig):
    rig = rig()
    rig.show([GARAGE[0]] * 600)
    rig.finish()
    (clip,) = rig.memory.clips()
    assert len(rig.memory.keyframes(clip.id)) == 1
    assert clip.held_until >= rig.stamp - SECOND


def test_parked_view_is_recorded_again_when_its_clip_is_gone(rig, until):
    rig = rig()
    rig.show([GARAGE[0]] * 20)
    until(lambda: rig.clips)
    rig.memory.forget(everything=True)
    rig.show_until(rig.memory.clips, [GARAGE[0]] * 2)
    assert rig.memory.clips()[0].start > rig.clips[0].end


def test_clip_forgotten_while_open_stays_forgotten(rig, until):
    rig = rig()
    rig.show(GARAGE[:4])
    (forgotten,) = until(rig.memory.clips)
    rig.memory.forget(everything=True)
    before = rig.stamp
    rig.show_until(rig.memory.clips, [GARAGE[0], GARAGE[7]])
    rig.finish()
    assert not rig.memory.has(forgotten.id) and not rig.memory.clips(Scope(until=before))


def test_overload_is_thinned_and_starves_no_camera(rig, pipeline, monkeypatch):
    cameras = ("/a", "/b", "/c")
    monkeypatch.setattr(live, "QUEUE", 2)
    rig = rig(cameras=cameras)
    with stalled(pipeline, monkeypatch):
        rig.show(GARAGE * 5, cameras)
        assert all(s.backlog.keyframes == 2 and s.backlog.dropped > 10 for s in rig.recorder.streams.values())
    clips = rig.finish()
    assert sorted(clip.camera for clip in clips) == list(cameras)
    assert all(rig.memory.keyframes(clip.id)[-1].stamp > rig.stamp - 2 * SECOND for clip in clips)


def test_dropped_keyframes_are_holes_that_no_answer_claims(rig, pipeline, monkeypatch, caplog):
    monkeypatch.setattr(live, "QUEUE", 2)
    rig = rig()
    with stalled(pipeline, monkeypatch):
        rig.show([*GARAGE[:4], CUP, CUP, *GARAGE * 4, CUP, CUP, CUP])
    (clip,) = rig.finish()
    stamps = [keyframe.stamp for keyframe in rig.memory.keyframes(clip.id)]
    answer = Rose(rig.memory.folder).search(footage.thing("cup"))
    assert len(stamps) <= 3 and clip.end - clip.start == 20 * SECOND and "s of holes" in caplog.text
    assert all(any(start <= stamp <= end for start, end in answer.searched) for stamp in stamps)
    assert sum(end - start for start, end in answer.searched) < 4 * SECOND
    garage = Rose(rig.memory.folder).search(GARAGE[0], scope=Scope(until=stamps[-1] - 1))
    assert garage.matches[0].sighting.last_seen - garage.matches[0].sighting.stamp < SECOND


@pytest.mark.parametrize("request_", [{"everything": True}, {"scope": Scope(since=START + 3 * SECOND)}])
def test_keyframes_that_wait_during_a_forget_never_land_but_later_ones_do(rig, pipeline, monkeypatch, request_):
    rig = rig()
    with stalled(pipeline, monkeypatch):
        rig.show(GARAGE)
        rig.recorder.set_paused(True)
        Memory(rig.memory.folder).forget(**request_)
    before = rig.stamp
    rig.recorder.set_paused(False)
    rig.show(GARAGE[:3])
    assert rig.finish() and not rig.memory.clips(Scope(since=request_.get("scope", Scope()).since, until=before))
    assert not rig.recorder.streams["/a"].writer.lost


def zoomed_windows(memory, clip):
    """How many each keyframe has."""
    recording = memory.load(clip.id)
    return np.bincount(recording.arrays["zoomed"][:, 0], minlength=len(recording.keyframes)).tolist()


def test_under_load_zooming_goes_before_any_keyframe(rig, pipeline, monkeypatch, until):
    rig = rig()
    backlog = rig.recorder.streams["/a"].backlog
    with stalled(pipeline, monkeypatch):
        rig.show(GARAGE)
        rig.recorder.split()
    *hurried, last = zoomed_windows(rig.memory, until(lambda: rig.clips)[0])
    assert len(hurried) >= 3 and not any(hurried) and last > 5 and not backlog.dropped


def test_parked_robot_studies_its_view_in_full(rig, until):
    rig = rig()
    rig.show([GARAGE[0]] * 2)
    (at_first,) = zoomed_windows(rig.memory, until(rig.memory.clips)[0])
    rig.show([GARAGE[0]] * 12)
    (in_full,) = zoomed_windows(rig.memory, until(lambda: rig.clips)[0])
    assert in_full > 1.5 * at_first > 0


def test_full_disk_shows_and_recording_resumes_by_itself(rig, until, caplog):
    rig = rig()
    roomy = rig.memory.budget._settings
    rig.memory.budget._settings = replace(roomy, min_free_mb=1e9)  # no disk has that much free
    rig.show(GARAGE[:2])
    rig.recorder.split()
    until(lambda: rig.recorder.streams["/a"].writer.lost)
    assert "min_free_mb" in rig.recorder.trouble and "cannot record /a" in caplog.text and not rig.clips
    rig.memory.budget._settings = roomy
    rig.show(GARAGE[2:4])
    until(lambda: not rig.recorder.trouble)
    assert len(rig.finish()) == 1


def test_failing_worker_shows_at_once_and_starts_again(rig, pipeline, monkeypatch, until, caplog):
    rig = rig()
    with monkeypatch.context() as patch:
        patch.setattr(pipeline.front_end, "describe", lambda images: 1 / 0)
        rig.show(GARAGE[:2])
        assert "ZeroDivisionError" in until(lambda: rig.recorder.trouble)
    assert "Traceback" in caplog.text and rig.recorder.streams["/a"].writer.lost == 1
    rig.show(GARAGE[2:5])
    assert rig.finish()


def test_two_recorders_share_one_memory(rig):
    first, second = rig(), rig()
    for one in (first, second):
        one.show(GARAGE[:2])
    assert {clip.id for clip in first.finish() + second.finish()} == {clip.id for clip in first.memory.clips()}
    assert len(first.memory.clips()) == 2
