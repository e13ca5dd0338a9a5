from dataclasses import replace

import numpy as np

from rose_ros.memory import Memory
from rose_ros.records import EVERYTHING, SECOND, Clip, Identity, Keyframe, Recording
from rose_ros.search.candidate import Candidate
from rose_ros.search.ranking import Ranked


def test_a_clip_that_grows_during_a_search_gives_no_sighting_past_its_ranked_end(tmp_path):
    ranked = Clip("a", "/cam", 0, SECOND, SECOND, open=True)
    grown = replace(ranked, end=3 * SECOND, held_until=3 * SECOND)
    with Memory(tmp_path) as memory:
        memory.adopt(Identity("default", "dictionary", "test"))
        memory.put(Recording(grown, [Keyframe(n * SECOND, (64, 48)) for n in range(4)], {"rows": np.zeros(1)}))
        keyframes = Candidate(Ranked(ranked, 1, 0.0), memory, None, EVERYTHING).keyframes
    assert [(keyframe.stamp, until) for keyframe, until in keyframes.values()] == [(0, 0), (SECOND, SECOND)]
