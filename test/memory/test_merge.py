import numpy as np
import pytest

from rose_ros.errors import RoseError
from rose_ros.memory.merge import merge
from rose_ros.records import Identity, Scope

IDENTITY = Identity("default", "dictionary", "dino-1")


@pytest.fixture
def robots(open_memory, recording):
    """Robot "a" has recorded the even clips and "b" the odd ones, in turn."""
    memories = [open_memory(name) for name in "ab"]
    for n in range(24):
        memories[n % 2].adopt(IDENTITY)
        memories[n % 2].put(recording(n, robot="ab"[n % 2]), recorded=1_700_000_000 + n)
    return memories


def test_merging_keeps_who_saw_what_and_can_be_repeated(memory, robots, recording):
    assert merge(memory, [robot.folder for robot in robots]) == 24
    assert merge(memory, [*robots, memory]) == 0
    assert memory.identity == IDENTITY
    assert memory.clips(Scope(robot="b")) == robots[1].clips()
    assert memory.load("c7").keyframes == recording(7).keyframes


def test_a_clip_that_has_grown_is_copied_again(memory, robots, recording):
    merge(memory, robots)
    robots[0].hold("c22", 10**12)
    assert merge(memory, robots) == 1
    assert (memory.clips()[0].held_until, memory.usage()[0]) == (10**12, 24)


def test_the_oldest_of_all_robots_go_first_afterwards(memory, robots, open_memory):
    merge(memory, robots)
    small = open_memory(budget_mb=1)
    small.tidy()
    assert [clip.id for clip in small.clips()] == [f"c{n}" for n in range(23, small.budget.evicted - 1, -1)]
    assert small.budget.evicted > 2


def test_a_budget_that_is_not_given_grows_to_hold_everything(open_memory, robots, recording):
    open_memory(budget_mb=1).put(recording(0))
    merge(open_memory(), robots)
    later = open_memory()
    later.budget.rolling = True
    later.tidy()
    assert later.usage()[0] == 24


def test_what_cannot_be_merged_is_refused_before_any_clip_is_copied(open_memory, robots, tmp_path):
    other = open_memory("other")
    other.adopt(Identity("paper", "dictionary", "vgg-1"))
    with pytest.raises(RoseError, match="vgg-1"):
        merge(open_memory(), [*robots, other])
    with pytest.raises(RoseError, match=r"no memory in .*misspelt"):
        merge(open_memory(), [*robots, tmp_path / "misspelt"])
    with pytest.raises(RoseError, match="needs a budget_mb of 2, not 1"):
        merge(open_memory(budget_mb=1), robots)
    with pytest.raises(RoseError, match="min_free_mb"):
        merge(open_memory(min_free_mb=1e9), robots)
    assert open_memory().clips() == []


def test_objects_are_copied_but_never_replace_the_targets_own(memory, robots):
    memory.objects.put("Mug", {"parts": np.ones(1)})
    for name in ("mug", "keys"):
        robots[0].objects.put(name, {"parts": np.zeros(1)})
    merge(memory, robots)
    assert [memory.objects.get(name)["parts"][0] for name in ("mug", "keys")] == [1, 0]
