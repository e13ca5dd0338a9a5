"""Writes and checkpoints take turns, which keeps SQLite's WAL-reset bug out of reach."""

import subprocess
import sys
from contextlib import closing

import pytest

from rose_ros.memory import database
from rose_ros.memory.database import Database, DiskError, set_meta

WRITER = """
import sys
from pathlib import Path
from rose_ros.memory.database import Database, set_meta

with Database(Path(sys.argv[1])).write() as db:
    set_meta(db, "theirs", 2)
    print(flush=True)
    sys.stdin.read()
"""


@pytest.fixture
def ours(tmp_path):
    """Its last write is still in the log, since a reader was in the way."""
    with closing(Database(tmp_path)) as ours:
        ours.create()
        with ours.read() as reader:
            reader.execute("SELECT * FROM meta").fetchall()
            with ours.write() as db:
                set_meta(db, "ours", "still in the log")
        assert not in_the_file(ours)
        yield ours


@pytest.fixture
def writer(ours):
    """Another process, in the middle of a write until its input is closed."""
    command = [sys.executable, "-c", WRITER, ours.folder]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline()
        yield process


def in_the_file(ours):
    # By another process, since closing the file in this one would drop SQLite's locks.
    return b"still in the log" in subprocess.check_output(["cat", ours.file])


def test_no_checkpoint_runs_beside_another_processs_write(ours, writer):
    assert not ours.empty_log(wait_s=0)
    assert not in_the_file(ours)
    writer.stdin.close()
    assert ours.empty_log()
    assert in_the_file(ours)
    assert ours.meta("theirs") == 2


def test_a_stuck_writer_is_an_error_and_a_killed_one_holds_nothing(ours, writer, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(DiskError, match="another writer"):
        patch.setattr(database, "PATIENCE_S", 0.1)
        with ours.write():
            pass
    writer.kill()
    with ours.write() as db:
        set_meta(db, "ours", 3)
    assert (ours.meta("ours"), ours.meta("theirs")) == (3, None)
