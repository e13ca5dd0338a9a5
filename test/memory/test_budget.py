import shutil
import time
from types import SimpleNamespace

import numpy as np
import pytest

from rose_ros.errors import RoseError
from rose_ros.memory import DiskError, budget
from rose_ros.memory.check import check
from rose_ros.records import SECOND, Scope
from rose_ros.settings import Settings

DAY = 86_400


def kept(memory):
    return sorted(int(clip.id[1:]) for clip in memory.clips())


def fill(memory, recording, numbers):
    for n in numbers:
        memory.put(recording(n))


def test_the_folder_stays_within_its_budget_and_uses_most_of_it(open_memory, recording):
    memory = open_memory(budget_mb=1)
    memory.objects.put("mug", {"parts": np.ones(10)})
    for n in range(50):
        memory.put(recording(n, keyframes=1 + n % 7))
        assert memory.usage()[1] <= 1e6
    assert memory.usage()[1] > 0.75e6
    assert kept(memory) == list(range(memory.budget.evicted, 50))
    assert memory.objects.get("mug")


def test_eviction_goes_by_order_of_recording_whatever_the_stamps(open_memory, recording):
    memory = open_memory(budget_mb=1)
    fill(memory, recording, range(30, 0, -1))
    assert kept(memory) == list(range(1, 31 - memory.budget.evicted))
    assert memory.budget.evicted > 5


def test_a_lower_budget_returns_the_bytes_and_counts_every_file(open_memory, recording):
    fill(open_memory(), recording, range(40))
    memory = open_memory(budget_mb=1)
    (memory.folder / "notes.txt").write_bytes(bytes(300_000))
    memory.tidy()
    assert 0.75e6 < memory.usage()[1] <= 1e6
    assert kept(memory)[-1] == 39


def test_a_later_command_with_the_default_keeps_a_larger_budget(open_memory, recording, monkeypatch):
    monkeypatch.setattr(budget, "DEFAULTS", Settings(budget_mb=1))
    fill(open_memory(budget_mb=5), recording, range(40))
    later = open_memory(budget_mb=1)
    later.put(recording(40))
    later.tidy()
    assert (len(kept(later)), later.info().budget) == (41, 5e6)


def test_other_files_or_one_huge_clip_do_not_empty_the_memory(open_memory, recording):
    memory = open_memory(budget_mb=1)
    fill(memory, recording, range(5))
    with pytest.raises(DiskError, match="does not fit budget_mb"):
        memory.put(recording(5, keyframes=150))
    (memory.folder / "holiday.mp4").write_bytes(bytes(2_000_000))
    with pytest.raises(DiskError, match="folder of its own"):
        memory.put(recording(5))
    assert kept(memory) == list(range(5))


def test_age_counts_from_recording_not_from_the_stamps(open_memory, recording):
    memory, now = open_memory(max_age_days=2), int(time.time())
    memory.put(recording(0), recorded=now - 3 * DAY)
    memory.put(recording(1), recorded=now - DAY)
    open_memory().tidy()
    assert kept(memory) == [0, 1]
    memory.tidy()
    assert kept(memory) == [1]


def test_clips_from_before_the_clock_was_set_age_from_when_it_is(open_memory, recording, monkeypatch):
    memory, now = open_memory(max_age_days=2), time.time()
    memory.put(recording(0), recorded=90)
    memory.tidy()
    assert kept(memory) == [0]
    monkeypatch.setattr(time, "time", lambda: now + 3 * DAY)
    memory.tidy()
    assert kept(memory) == []


def test_the_floor_takes_the_oldest_clips_but_never_most_of_them(open_memory, recording, monkeypatch):
    memory, disk = open_memory(min_free_mb=10), {"size": 13e6}
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=int(disk["size"]) - memory.usage()[1]))
    fill(memory, recording, range(40))
    disk["size"] = 11.6e6
    memory.tidy()
    assert 1.4e6 < memory.usage()[1] <= 1.6e6
    with pytest.raises(DiskError, match="min_free_mb is 10"):
        while True:  # another program goes on filling the disk
            disk["size"] -= 0.1e6
            memory.tidy()
    assert kept(memory)[-18:] == list(range(22, 40))
    disk["size"] = 13e6
    assert memory.put(recording(40))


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
        fill(memory, recording, range(6))
    assert memory.database.log_size()

    def traces(n):
        files = b"".join(file.read_bytes() for file in memory.folder.iterdir())
        return sum(k.picture[at : at + 16] in files for k in recording(n).keyframes for at in range(0, 6_900, 300))

    memory.forget(["c0", "c3", "c5"])
    assert [bool(traces(n)) for n in range(6)] == [False, True, True, False, True, False]
    assert memory.forget(everything=True) == 3
    assert memory.usage()[1] < 100_000
    assert check(memory).ok
