import time

import pytest

from rose_ros.errors import RoseError
from rose_ros.memory import forgetting
from rose_ros.memory.check import check
from rose_ros.memory.merge import merge
from rose_ros.records import SECOND, Near, Scope


def kept(memory):
    return sorted(int(clip.id[1:]) for clip in memory.clips())


def test_forgetting_by_clip_time_and_camera(memory, recording):
    for n in range(8):
        memory.put(recording(n, camera="/back" if n > 5 else "/front", source="bag"))
    assert memory.forget(["c0", "unknown"]) == 1
    assert memory.forget(scope=Scope(since=12 * SECOND, until=21 * SECOND)) == 2
    assert memory.forget(["c3", "c6"], Scope(camera="/back")) == 1
    assert memory.forget(scope=Scope(camera="/back")) == 1
    assert kept(memory) == [3, 4, 5]


@pytest.mark.parametrize("request_", [{}, {"ids": []}, {"ids": ["c0"], "everything": True}])
def test_an_empty_or_two_minded_request_forgets_nothing(memory, recording, request_):
    memory.put(recording(0))
    with pytest.raises(RoseError, match="say what to forget"):
        memory.forget(**request_)
    assert kept(memory) == [0]


def test_forgotten_pictures_are_in_no_file_and_the_bytes_return(open_memory, recording):
    memory, reader = open_memory(), open_memory()
    with reader.database.read() as _:
        memory.put(recording(0, keyframes=2, open=True))
    with reader.database.read() as db:  # keeps the pictures in the log as well
        db.execute("SELECT * FROM clips")
        for n in range(6):
            memory.put(recording(n))
    assert memory.database.log_size()

    def traces(n):
        files = b"".join(file.read_bytes() for file in memory.folder.iterdir())
        return sum(k.picture[at : at + 16] in files for k in recording(n).keyframes for at in range(0, 6_900, 300))

    memory.forget(["c0", "c3", "c5"])
    assert [bool(traces(n)) for n in range(6)] == [False, True, True, False, True, False]
    assert memory.forget(everything=True) == 3
    assert memory.usage()[1] < 120_000
    assert check(memory).ok


def test_a_merge_does_not_bring_a_forgotten_clip_back_but_indexing_it_does(open_memory, recording):
    fleet, robot, repaired = open_memory("fleet"), open_memory("robot"), open_memory("repaired")
    for n in range(3):
        robot.put(recording(n))
    merge(fleet, [robot])
    fleet.forget(["c1"])
    merge(repaired, [fleet])
    assert merge(fleet, [robot]) == merge(repaired, [robot]) == 0
    assert merge(robot, [fleet]) == 0 and kept(robot) == [0, 1, 2]
    fleet.put(recording(1))
    assert kept(fleet) == [0, 1, 2]


@pytest.mark.parametrize(
    ("scope", "lands"),
    [
        (Scope(since=12 * SECOND), False),
        (Scope(camera="/front"), False),
        (Scope(near=Near(1, 1, 1)), False),
        (Scope(until=9 * SECOND), True),
        (Scope(camera="/back"), True),
        (Scope(near=Near(9, 9, 1)), True),
    ],
)
def test_what_a_camera_showed_before_a_forget_never_lands_after_it(open_memory, recording, scope, lands):
    recorder, before = open_memory(), time.monotonic()
    recorder.put(recording(0, at=[(5, 5)]))
    open_memory().forget(scope=scope)
    waiting = recording(1, at=[(1, 1)])
    assert recorder.put(waiting, shown=before) == lands == recorder.has("c1")
    assert recorder.put(waiting, shown=time.monotonic())


def test_a_file_name_that_fits_two_files_forgets_neither(memory, recording):
    for n, folder in enumerate(("monday", "tuesday")):
        memory.put(recording(n, source=f"/data/{folder}/drive.mp4", camera=""))
    with pytest.raises(RoseError, match="names 2 files"):
        memory.forget(scope=Scope(camera="drive.mp4"))
    assert memory.forget(scope=Scope(camera="monday/drive.mp4")) == 1


def test_forgetting_does_not_report_success_while_a_node_shows_an_earlier_answer(memory, recording, monkeypatch):
    monkeypatch.setattr(forgetting, "DISPLAY_S", 0.05)
    memory.put(recording(0))
    claim = memory.forgetting.claim_display(memory.forgetting.wipes)
    with pytest.raises(RoseError, match="still shows"):
        memory.forget(everything=True)
    claim.release()
    assert memory.forget(everything=True) == 0
