import numpy as np

from rose_ros.records import SECOND, Scope


def test_a_long_lived_reader_sees_what_a_fresh_one_sees(open_memory, recording):
    writer, reader, random = open_memory(budget_mb=1), open_memory(), np.random.default_rng(0)
    for step in range(90):
        n, action = int(random.integers(40)), random.random()
        if action < 0.7:
            writer.put(recording(n, camera=f"/{n % 2}"))
        elif action < 0.85:
            writer.hold(f"c{n}", (400 + step) * SECOND)
        else:
            writer.forget([f"c{n}"])
        scope = Scope(camera="/1", since=100 * SECOND) if step % 4 else Scope()
        if random.random() < 0.7:
            expected = sorted([clip.start, clip.held_until] for clip in writer.clips(scope))
            assert sorted(reader.catalogue(scope)[2:].T.tolist()) == expected
    assert writer.budget.evicted
