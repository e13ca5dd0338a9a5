"""Any sequence of recording, importing, forgetting, merging, evicting and reopening, against a plain model."""

import tempfile
import time
from pathlib import Path

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

from rose_ros.memory import DiskError, Memory
from rose_ros.memory.check import check
from rose_ros.memory.merge import merge
from rose_ros.records import SECOND, Scope
from rose_ros.settings import Settings

NUMBERS, SIDES = st.integers(0, 11), st.sampled_from("ab")
ALWAYS_FIT = 4  # clips, in the smallest budget


def test_the_memory_holds_what_the_model_says_must_remain(recording):
    def clip(n):
        return recording(n, keyframes=18, camera="/front" if n % 2 else "/back")

    class Machine(RuleBasedStateMachine):
        def __init__(self):
            super().__init__()
            self.scratch = tempfile.TemporaryDirectory()
            self.open = {side: Memory(Path(self.scratch.name, side), create=True) for side in "ab"}
            self.held = {side: [] for side in "ab"}  # in order of storing
            self.forgotten = {side: set() for side in "ab"}
            self.live = iter(range(100, 999))

        def teardown(self):
            for memory in self.open.values():
                assert check(memory).ok
                memory.close()
            self.scratch.cleanup()

        def stored(self, side):
            numbers = dict(zip(*self.open[side].catalogue()[1:3].tolist(), strict=True))
            return [numbers[number] // (10 * SECOND) for number in sorted(numbers)]

        def evicted(self, side):
            """Only the oldest may have gone, and not too many."""
            left, held = self.stored(side), self.held[side]
            assert left == held[len(held) - len(left) :] and len(left) >= min(ALWAYS_FIT, len(held))
            self.held[side] = left

        @rule(side=SIDES, n=NUMBERS)
        def index(self, side, n):
            try:
                self.open[side].put(clip(n))
            except DiskError as error:
                assert "nothing was deleted" in str(error) and len(self.held[side]) >= ALWAYS_FIT
            else:
                self.held[side] += [] if n in self.held[side] else [n]
                self.forgotten[side].discard(n)

        @rule(side=SIDES, overtaken=st.booleans())
        def record(self, side, overtaken):
            n, shown = next(self.live), time.monotonic()
            with Memory(self.open[side].folder) as recorder:
                recorder.budget.rolling = True
                if overtaken:
                    self.forget_time(side, n, 0, "")
                assert recorder.put(clip(n), shown=shown) != overtaken
            self.held[side] += [] if overtaken else [n]
            self.evicted(side)

        @rule(side=SIDES, numbers=st.sets(NUMBERS, min_size=1, max_size=3))
        def forget_ids(self, side, numbers):
            self.forget(side, numbers, ids=[f"c{n}" for n in numbers])

        @rule(side=SIDES, first=NUMBERS, more=st.integers(0, 200), camera=st.sampled_from(["", "/back"]))
        def forget_time(self, side, first, more, camera):
            numbers = {n for n in range(first, first + more + 1) if not (camera and n % 2)}
            self.forget(side, numbers, scope=Scope(10 * first * SECOND, 10 * (first + more) * SECOND, camera))

        def forget(self, side, numbers, **request):
            going = numbers & set(self.held[side])
            assert self.open[side].forget(**request) == len(going)
            self.held[side] = [n for n in self.held[side] if n not in going]
            self.forgotten[side] |= going

        @rule(sides=st.permutations("ab"))
        def merge(self, sides):
            target, source = sides
            new = set(self.held[source]) - set(self.held[target]) - self.forgotten[target]
            assert merge(self.open[target], [self.open[source]]) == len(new)
            self.held[target] += [n for n in self.stored(target) if n in new]
            self.forgotten[target] |= self.forgotten[source] - set(self.held[target])

        @rule(side=SIDES, budget=st.sampled_from([1, 2000]))
        def evict(self, side, budget):
            with Memory(self.open[side].folder, Settings(budget_mb=budget)) as limited:
                limited.tidy()
                assert limited.usage()[1] <= budget * 1e6 and (budget == 1 or not limited.budget.evicted)
            self.evicted(side)

        @rule(side=SIDES)
        def reopen(self, side):
            self.open[side].close()
            self.open[side] = Memory(self.open[side].folder)

        @invariant()
        def all_that_must_remain_is_there_and_nothing_else(self):
            for side, memory in self.open.items():
                assert self.stored(side) == self.held[side]
                assert memory.searched() == [(10 * n * SECOND, (10 * n + 5) * SECOND) for n in sorted(self.held[side])]
                data = b"".join(file.read_bytes() for file in memory.folder.iterdir())
                assert not any(clip(n).keyframes[0].picture[:16] in data for n in self.forgotten[side])

    run_state_machine_as_test(Machine, settings=settings(max_examples=12, stateful_step_count=50))
