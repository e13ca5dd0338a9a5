import shutil
import time
from types import SimpleNamespace

import numpy as np
import pytest

from rose_ros.errors import RoseError
from rose_ros.memory import DiskError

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


@pytest.mark.parametrize("first", [500, 50_000])
def test_a_memory_keeps_its_budget_until_it_is_given_another(open_memory, recording, first):
    open_memory(budget_mb=first).put(recording(0))
    open_memory().put(recording(1))
    assert open_memory().budget.limit == first * 1e6
    open_memory(budget_mb=2000).tidy()
    assert open_memory().info().budget == 2000e6


def test_without_a_given_budget_only_the_live_recorder_evicts(open_memory, recording):
    open_memory(budget_mb=1).put(recording(0))
    plain = open_memory()
    with pytest.raises(DiskError, match="nothing was deleted"):
        fill(plain, recording, range(1, 40))
    assert kept(plain)[0] == 0
    plain.budget.rolling = True
    fill(plain, recording, range(40, 45))
    assert kept(plain)[0] > 0 and plain.usage()[1] <= 1e6


@pytest.mark.parametrize("limit", [{"budget_mb": 1}, {"max_age_days": 1}])
def test_a_limit_that_takes_most_clips_says_how_many_before_it_takes_any(open_memory, recording, limit):
    def refuse(warning):
        raise RoseError(warning)

    for n in range(50):
        open_memory().put(recording(n), recorded=1_700_000_000)
    memory = open_memory(**limit)
    memory.budget.confirm = refuse
    with pytest.raises(RoseError, match=r"deletes about [345]\d of the 50 clips"):
        memory.tidy()
    assert (len(kept(memory)), open_memory().budget.limit) == (50, 2000e6)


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


def test_clips_stored_while_the_clock_was_unset_begin_to_age_once_it_is_set(open_memory, recording, monkeypatch):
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
            open_memory(min_free_mb=10).tidy()  # and the node is started again and again
    assert kept(memory)[-18:] == list(range(22, 40))
    disk["size"] = 13e6
    assert memory.put(recording(40))
