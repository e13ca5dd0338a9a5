import shutil

import numpy as np
import pytest

from rose_ros.memory import Memory
from rose_ros.records import SECOND, Scope
from rose_ros.search.ranking import Ranker

from .made_clips import ALL, CLIPS, MODEL, exact, ids, index, query, recording


def test_a_small_memory_is_ranked_exactly_and_has_no_index(tmp_path, recordings):
    with Memory(tmp_path / "small") as memory:
        ranker = Ranker(memory, MODEL)
        assert ranker.rank(query(3), ALL, 5) == ranker.newest(query(3), ALL, 5, 1.0) == []
        for one in recordings[:12]:
            memory.put(one)
        ranker.maintain()
        errors, ranked = exact(recordings[:12], query(3)), ranker.rank(query(3), ALL, 5)
        assert ids(ranked) == np.argsort(errors)[:5].tolist()
        assert [found.error for found in ranked] == pytest.approx(np.sort(errors)[:5], abs=1e-5)
        assert index(memory) == []


def test_the_shortlist_finds_the_exact_top_ten_from_few_clips(ranker, model, recordings):
    found = 0
    for n in range(10_000, 10_010):
        errors, ranked = exact(recordings, query(n)), ranker.rank(query(n), ALL, 10)
        assert [one.error for one in ranked] == pytest.approx(errors[ids(ranked)], abs=1e-5)
        found += sum(one.error <= np.sort(errors)[9] + 1e-5 for one in ranked)
    assert found >= 98
    assert model.scored < 10 * CLIPS / 4


def test_ranking_again_for_more_clips_scores_no_clip_twice_but_sees_what_has_changed(memory, ranker, model, recordings):
    asked = query(50)
    assert ids(ranker.rank(asked, ALL, 1)) == [50]
    everything = ranker.rank(asked, ALL, CLIPS)
    assert [one.error for one in everything] == pytest.approx(np.sort(exact(recordings, asked)), abs=1e-5)
    assert model.scored == CLIPS
    memory.put(recording(50, like=5_000))
    memory.put(recording(51, like=50))
    assert ids(ranker.rank(asked, ALL, 1)) == [51]


def test_a_narrow_filter_is_exact_and_a_wide_one_is_obeyed(ranker, model, recordings):
    narrow = ranker.rank(query(7), Scope(since=300 * SECOND, until=349 * SECOND), 50)
    assert (ids(narrow), model.scored) == ((300 + np.argsort(exact(recordings[300:350], query(7)))).tolist(), 50)
    assert all(n % 2 == 0 for n in ids(ranker.rank(query(7), Scope(camera="/0"), 20)))
    assert ids(ranker.rank(query(7), Scope(camera="/1"), 3)) == [207, 407, 7]
    assert len(ranker.rank(query(7), ALL, 5_000)) == CLIPS


def test_the_newest_sightings_are_found_without_scoring_every_clip(memory, ranker, model):
    assert ids(ranker.newest(query(7), ALL, 5, below=0.5)) == [407, 207, 7]
    assert model.scored < CLIPS / 4
    assert ids(ranker.newest(query(7), Scope(until=400 * SECOND), 1, below=0.5)) == [207]
    assert ids(ranker.newest(query(7), ALL, 3, below=2.0)) == [599, 598, 597]
    memory.hold("7", 9_000 * SECOND)
    assert ids(ranker.newest(query(7), ALL, 2, below=0.5)) == [7, 407]


def test_changes_by_another_process_count_at_once(memory, ranker):
    assert ids(ranker.rank(query(50), ALL, 1)) == [50]
    with Memory(memory.folder) as writer:
        writer.put(recording(50, like=5_000))
        writer.put(recording(900, like=50))
        assert ids(ranker.rank(query(50), ALL, 1)) == [900]
        assert ids(ranker.rank(query(5_000), ALL, 1)) == [50]
        writer.forget(["207"])
    assert ids(ranker.rank(query(7), ALL, 2)) == [407, 7]


def test_a_model_without_atoms_is_scanned(memory, model):
    shutil.rmtree(memory.folder / "index")
    model.atoms = lambda arrays: None
    ranker = Ranker(memory, model)
    ranker.maintain()
    assert (ids(ranker.rank(query(50), ALL, 1)), model.scored, index(memory)) == ([50], CLIPS, [])
    ranker.close()
