import multiprocessing
import shutil
import sqlite3
import stat
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from rose_ros.errors import RoseError
from rose_ros.memory import Memory
from rose_ros.memory.check import check
from rose_ros.memory.schema import FORMAT
from rose_ros.records import SECOND, Identity, Scope

DEFAULT = Identity("default", "dictionary", "dino-1")


def test_a_clip_comes_back_as_it_was_put(open_memory, recording):
    made = recording(3, at=[(1.5, 2.5), (0.1, -7.0)], robot="léa", origin=7)
    open_memory().put(made)
    memory = open_memory()
    loaded = memory.load("c3")
    assert (loaded.clip, loaded.keyframes) == (made.clip, made.keyframes)
    np.testing.assert_array_equal(loaded.arrays["codes"], made.arrays["codes"])
    assert memory.keyframes("c3") == [replace(keyframe, picture=b"") for keyframe in made.keyframes]
    assert memory.picture("c3", 1) == made.keyframes[1].picture


def test_a_missing_folder_reads_as_empty_until_it_appears(open_memory, recording):
    reader = open_memory()
    reader.tidy()
    assert (reader.clips(), reader.searched(), reader.path(), reader.objects.list()) == ([], [], [], [])
    assert (reader.identity, reader.info().clips, reader.hold("c0", 1), reader.paused("r")) == (None, 0, False, False)
    with pytest.raises(RoseError, match="no memory in"):
        reader.forget(everything=True)
    assert not reader.folder.exists()
    open_memory().put(recording(0))
    assert reader.has("c0")


def test_a_reader_follows_a_folder_that_is_deleted_and_made_again(open_memory, recording):
    reader = open_memory()
    reader.put(recording(0))
    shutil.rmtree(reader.folder)
    open_memory().put(recording(1))
    assert [clip.id for clip in reader.clips()] == ["c1"]
    assert check(open_memory()).clips == 1


def test_only_the_owner_can_read_the_files(memory, recording):
    memory.put(recording(0))
    modes = {stat.S_IMODE(file.stat().st_mode) for file in memory.folder.iterdir()}
    assert (stat.S_IMODE(memory.folder.stat().st_mode), modes) == (0o700, {0o600})


def test_odd_characters_in_names_stay_text(open_memory, recording):
    memory = open_memory("a b?mode=ro#%41 é")
    memory.put(recording(0, source="x'); DROP TABLE clips; --\udcff.mp4"))
    assert (memory.folder / "memory.db").exists()
    assert memory.load("c0").clip.source.startswith("x'); DROP")
    assert len(memory.clips(Scope(camera="x'); DROP TABLE clips; --\udcff.mp4"))) == 1


def test_the_folder_is_little_larger_than_its_clips(memory, recording):
    for n in range(40):
        memory.put(recording(n, keyframes=16))
    assert memory.usage()[1] < 1.04 * 40 * (16 * 7_000 + 20_000)


def test_an_open_clip_grows_without_its_old_pictures_being_written_again(memory, recording):
    for count in (2, 2, 5):
        memory.put(recording(0, keyframes=count, open=True))
        assert memory.clips()[0].open
    memory.put(recording(0, keyframes=6))
    with memory.database.read() as db:
        assert db.execute("SELECT first, count FROM pictures").fetchall() == [(0, 2), (2, 3), (5, 1)]
    assert memory.load("c0").keyframes == recording(0, keyframes=6).keyframes
    assert memory.clips() == [recording(0).clip]


def test_the_same_id_with_other_pictures_replaces_them(memory, recording):
    memory.put(recording(0))
    other = recording(1, keyframes=2, id="c0")
    memory.put(other)
    assert memory.load("c0").keyframes == other.keyframes
    assert memory.picture("c0", 3) == b""


def test_a_clip_left_open_by_a_crash_counts_as_closed_later(memory, recording):
    memory.put(recording(0, open=True), recorded=int(time.time()) - 120)
    assert memory.clips() == [recording(0).clip]


def test_a_forgotten_open_clip_is_not_brought_back(memory, recording):
    memory.put(recording(0, open=True))
    assert memory.put(recording(0, keyframes=5, open=True), replace=True)
    memory.forget(["c0"])
    assert not memory.put(recording(0, keyframes=6), replace=True)
    assert memory.clips() == []


def test_holding_extends_the_time_that_a_clip_covers(memory, recording):
    memory.put(recording(0))
    assert memory.hold("c0", 100 * SECOND)
    assert memory.hold("c0", 50 * SECOND)
    assert memory.searched(Scope(since=90 * SECOND)) == [(90 * SECOND, 100 * SECOND)]
    assert check(memory).ok


def test_a_pause_outlives_the_process(open_memory):
    open_memory().set_paused("/rose/recorder", True)
    assert open_memory().paused("/rose/recorder")
    assert not open_memory().paused("/other/recorder")


def test_other_features_are_refused_naming_both(memory):
    memory.verify(DEFAULT)
    memory.adopt(DEFAULT)
    for ask in (memory.adopt, memory.verify):
        with pytest.raises(RoseError, match=r"dino-1.*vgg-1.*another folder"):
            ask(Identity("paper", "dictionary", "vgg-1"))
    assert memory.identity == DEFAULT


def test_a_newer_format_is_refused_untouched(memory, recording):
    memory.put(recording(0))
    memory.close()
    with closing(sqlite3.connect(memory.database.file)) as db:
        db.execute(f"PRAGMA user_version = {FORMAT + 1}")
    before = memory.database.file.read_bytes()
    with pytest.raises(RoseError, match=rf"format {FORMAT + 1}.*format {FORMAT}; upgrade"):
        Memory(memory.folder, create=True)
    assert memory.database.file.read_bytes() == before


def test_what_is_not_a_memory_is_refused(tmp_path):
    with closing(sqlite3.connect(tmp_path / "memory.db")) as db:
        db.execute("CREATE TABLE theirs (x)")
    with pytest.raises(RoseError, match="another program"):
        Memory(tmp_path, create=True)
    with pytest.raises(RoseError, match="not a folder"):
        Memory(tmp_path / "memory.db")


def test_a_clip_that_cannot_be_stored_changes_nothing(memory, recording):
    memory.put(recording(0))
    with pytest.raises(RoseError, match="only numbers"):
        memory.put(replace(recording(0, keyframes=1), arrays={"model": np.array([object()])}))
    with pytest.raises(RoseError, match="64 bits"):
        memory.put(recording(0, start=2**63))
    assert len(memory.load("c0").keyframes) == 4


def test_two_processes_make_and_fill_one_memory(memory, recording):
    def write(first):
        with Memory(memory.folder, create=True) as own:
            own.adopt(DEFAULT)
            for n in range(first, 30, 2):
                own.put(recording(n))

    writers = [multiprocessing.get_context("fork").Process(target=write, args=(first,)) for first in (0, 1)]
    for writer in writers:
        writer.start()
    for writer in writers:
        writer.join()
    report = check(memory)
    assert ([writer.exitcode for writer in writers], report.clips, report.problems) == ([0, 0], 30, [])


def test_threads_share_one_memory(memory, recording):
    def use(n):
        memory.put(recording(n))
        return memory.load(f"c{n}").keyframes == recording(n).keyframes

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(use, range(24)))


def test_reading_and_writing_do_not_wait_for_each_other(memory, recording):
    memory.put(recording(0))
    with memory.database.write():
        assert memory.has("c0")
    with memory.database.read() as db:
        db.execute("SELECT * FROM clips")
        assert memory.put(recording(1))


def test_info_sums_up_the_clips(memory, recording):
    memory.put(recording(0, robot="a"))
    memory.put(recording(2, robot="b", camera="/back"))
    info = memory.info()
    assert (info.clips, info.start, info.end, info.seconds) == (2, 0, 25 * SECOND, 10.0)
    assert (info.cameras, info.robots) == ({"/front": 1, "/back": 1}, {"a": 1, "b": 1})
    assert info.bytes == sum(file.stat().st_size for file in memory.folder.iterdir())
