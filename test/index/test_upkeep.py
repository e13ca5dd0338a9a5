import os
import shutil
import stat
from dataclasses import replace

import numpy as np
import pytest

from rose_ros.index import segment, shortlist
from rose_ros.index.runs import next_run
from rose_ros.memory import Memory, rows
from rose_ros.memory.check import check
from rose_ros.settings import Settings

from .made_clips import ALL, CLIPS, MODEL, features, ids, index, query, recording


def test_an_index_that_is_being_built_never_gets_a_forgotten_clips_codes(memory, monkeypatch):
    build, oldest = segment.build, memory.catalogue()[0, 0]

    def overtaken(*given):
        built = build(*given)
        if memory.has("0"):
            memory.forget(["0"])
        return built

    monkeypatch.setattr(segment, "build", overtaken)
    for path in memory.folder.glob("index/*"):
        path.unlink()
    shortlist.refresh(memory)
    files = [segment.Segment(path) for path in memory.folder.glob("index/*")]
    assert files and not memory.has("0") and all(oldest not in file.revisions for file in files)


def test_forgetting_deletes_the_clips_part_of_the_index(memory):
    before = index(memory)
    assert {stat.S_IMODE(path.stat().st_mode) for path in before} == {0o600}
    memory.forget(["300"])
    assert len(before) - len(index(memory)) == 1
    memory.forget(everything=True)
    assert index(memory) == []


def test_a_search_starts_the_upkeep_by_itself(memory, ranker, model):
    shutil.rmtree(memory.folder / "index")
    assert (ids(ranker.rank(query(50), ALL, 1)), model.scored) == ([50], CLIPS)
    ranker._upkeep.join()
    assert ids(ranker.rank(query(50), ALL, 1)) == [50]
    assert model.scored < CLIPS + CLIPS / 4


@pytest.mark.parametrize(
    "spoil",
    [lambda data: b"", lambda data: data[:-1], lambda data: data[:-50_000] + bytes(50_000), lambda data: data[::-1]],
)
def test_a_damaged_index_changes_no_answer_and_is_built_again(memory, ranker, spoil):
    expected, sound = ids(ranker.rank(query(7), ALL, 3)), {path: path.read_bytes() for path in index(memory)}
    path = max(sound, key=lambda path: len(sound[path]))
    path.write_bytes(spoil(sound[path]))
    assert ids(ranker.rank(query(7), ALL, 3)) == expected
    ranker.maintain()
    assert {path: path.read_bytes() for path in index(memory)} == sound
    path.write_bytes(spoil(sound[path]))
    assert (check(memory).ok, shortlist.refresh(memory, verify=True), path.read_bytes()) == (True, 1, sound[path])


def test_the_index_follows_eviction_within_the_budget(memory, ranker, model):
    with Memory(memory.folder, Settings(budget_mb=1.9)) as writer:
        for n in range(CLIPS, CLIPS + 100):
            writer.put(recording(n))
            if n % 25 == 24:
                ranker.maintain()
                assert writer.usage()[1] <= 1.9e6
    assert 250 < memory.usage()[0] < 500
    assert len(index(memory)) <= 4
    assert ids(ranker.rank(query(650), ALL, 1)) == [650]
    assert model.scored < 100


def first_file(memory):
    return min(map(segment.Segment, index(memory)), key=lambda file: file.revisions[0])


def thinned(n):
    return replace(recording(n), arrays=MODEL.learn(features(n)[:4]))


@pytest.fixture
def encoded(monkeypatch):
    """The revisions of the clips that are encoded from here on."""
    build, revisions = segment.build, []
    monkeypatch.setattr(segment, "build", lambda *given: revisions.extend(given[0]) or build(*given))
    return revisions


def test_a_file_sheds_lost_clips_without_encoding_the_rest_again(memory, ranker, encoded):
    before, revisions = sum(path.stat().st_size for path in index(memory)), memory.catalogue()[0]
    file = first_file(memory)
    asked, everywhere = query(7).parts, np.ones(4)
    expected = file.similarities(asked, everywhere)[:, 1::2]
    with memory.database.write() as db:
        for number in memory.catalogue()[1, : len(file.revisions) : 2].tolist():
            rows.delete(db, number)
    ranker.maintain()
    shrunk = first_file(memory)
    assert (encoded, shrunk.revisions.tolist()) == ([], revisions[1 : len(file.revisions) : 2].tolist())
    np.testing.assert_allclose(shrunk.similarities(asked, everywhere), expected, atol=1e-5)
    assert sum(path.stat().st_size for path in index(memory)) < before


def test_forgetting_a_clip_deletes_a_file_that_has_shed_it(memory, ranker):
    oldest, count = memory.catalogue()[0, 0], first_file(memory).sizes.size
    for n in range(count - 40, count):
        memory.put(thinned(n))
    ranker.maintain()
    memory.forget([str(count - 1)])
    assert all(oldest not in segment.Segment(path).revisions for path in index(memory))


def test_damage_is_not_copied_into_a_file_that_shrinks(memory, ranker, encoded):
    ranker._shortlist.verify()
    path = first_file(memory).path
    status = path.stat()
    path.write_bytes(path.read_bytes()[:-50] + bytes(50))
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))  # as a failing disk would leave it
    with memory.database.write() as db:
        for number in memory.catalogue()[1, :50].tolist():
            rows.delete(db, number)
    ranker.maintain()
    assert memory.catalogue()[0, 0] in encoded


def test_the_index_keeps_up_with_old_clips_that_are_thinned(memory, ranker, model, encoded, monkeypatch):
    monkeypatch.setattr(shortlist, "FILE_CLIPS", 1_000)
    monkeypatch.setattr(shortlist, "FILE_ATOMS", 250 * 24)
    for first in range(100, 500, 50):
        with memory.database.write() as db:
            for n in range(first, first + 50):
                rows.write(db, thinned(n), 1_700_000_000)
        ranker.maintain()
    files = [segment.Segment(path) for path in index(memory)]
    assert len(files) <= 4 and len(encoded) < 4 * 400
    assert sum(file.sizes.sum() for file in files) <= (200 * 24 + 400 * 4) / shortlist.LIVE
    assert [ids(ranker.rank(query(n), ALL, 1)) for n in (50, 150, 450, 550)] == [[50], [150], [450], [550]]
    assert model.scored < CLIPS


def test_a_file_holds_more_clips_if_they_are_small(memory, ranker, monkeypatch):
    monkeypatch.setattr(shortlist, "FILE_CLIPS", 1_000)
    monkeypatch.setattr(shortlist, "FILE_ATOMS", 100 * 24)
    with memory.database.write() as db:
        for n in range(400):
            rows.write(db, thinned(n), 1_700_000_000)
    shutil.rmtree(memory.folder / "index")
    ranker.maintain()
    files = [segment.Segment(path) for path in index(memory)]
    assert max(file.sizes.sum() for file in files) < 1.1 * shortlist.FILE_ATOMS
    assert max(len(file.revisions) for file in files) > 350


@pytest.mark.parametrize(
    ("labels", "loads", "run"),
    [
        ([0, 1, -1], [0.5, 0.1, 0.1], (1, 3)),
        ([0, -1, -1, -1], [0.9, 0.5, 0.5, 0.5], (1, 3)),
        ([0, 1, 2], [0.2, 0.2, 1.0], (0, 2)),
        ([0, 1, 2], [0.4, 0.4, 0.1], (0, 0)),
    ],
)
def test_a_run_takes_in_small_neighbours_and_no_large_ones(labels, loads, run):
    assert next_run(np.array(labels), np.array(loads)) == run


def test_upkeep_never_takes_a_memory_past_its_budget(memory, ranker):
    shutil.rmtree(memory.folder / "index")
    Memory(memory.folder, Settings(budget_mb=1)).budget.remember()
    ranker.maintain()
    assert (index(memory), memory.usage()[0]) == ([], CLIPS)
