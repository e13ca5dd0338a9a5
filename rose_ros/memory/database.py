"""The SQLite file: connections for any thread, transactions, and its failures in the user's words."""

import fcntl
import os
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import chain
from pathlib import Path
from typing import Any

from rose_ros.errors import RoseError
from rose_ros.memory.schema import APPLICATION_ID, FORMAT, STEPS
from rose_ros.memory.scope import add_functions

FILE_NAME = "memory.db"
PAGE = 4096  # bytes
PATIENCE_S = 30.0  # for another writer's transaction
BRIEF_S = 0.05  # other writers stand still for as long as a checkpoint waits


class DiskError(RoseError):
    """The disk is full, read-only or busy. Nothing was changed, and the same call may work later."""


class DamageError(RoseError):
    """Stored bytes are not what was written."""


def get_meta(db: sqlite3.Connection, key: str) -> Any:
    row = db.execute("SELECT value FROM meta WHERE key = ?", (key,)).fetchone()
    return row[0] if row else None


def set_meta(db: sqlite3.Connection, key: str, value: Any) -> None:
    db.execute("INSERT OR REPLACE INTO meta VALUES (?, ?)", (key, value))


def count_change(db: sqlite3.Connection) -> int:
    """Marks a change to the clips, so that every process drops what it has cached. Returns the new count."""
    changes = int(get_meta(db, "changes")) + 1
    set_meta(db, "changes", changes)
    return changes


class _Connection(sqlite3.Connection):
    stands_in = 0  # an earlier format, if it has empty temporary tables for those that this lacks


class Database:
    """A memory that does not exist yet reads as an empty one, and is made by the first write."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.file = folder / FILE_NAME
        self._lock = threading.Lock()
        self._idle: list[tuple[int, _Connection]] = []  # each with the inode that it has open

    def close(self) -> None:
        with self._lock:
            while self._idle:
                self._idle.pop()[1].close()

    @contextmanager
    def read(self) -> Iterator[sqlite3.Connection]:
        """One consistent view. Keep it short: the log cannot be emptied while it lasts."""
        with self._explained("read"), self._borrow(writing=False) as db:
            db.execute("BEGIN")
            yield db

    @contextmanager
    def write(self) -> Iterator[sqlite3.Connection]:
        """One transaction, on the disk when the block ends."""
        with self._explained("write to"), self._borrow(writing=True) as db, self._turn(PATIENCE_S):
            db.execute("BEGIN IMMEDIATE")
            yield db
            db.execute("COMMIT")
            with suppress(sqlite3.OperationalError):  # no room to grow the file; the commit is safe in the log
                _checkpoint(db)

    def create(self) -> None:
        if not self.file.exists():
            with self.write():
                pass

    def require(self) -> None:
        """A mistyped folder must not read as a memory in which nothing was ever seen."""
        if not self.file.exists():
            raise RoseError(f"there is no memory in {self.folder}; name another, or fill one with `rose index`")

    def meta(self, key: str) -> Any:
        with self.read() as db:
            return get_meta(db, key)

    def shrink(self, step: int) -> None:
        """Returns free pages to the disk, `step` bytes at a time so that the log stays small."""
        # Pages that damage keeps from moving stay in the file and are used again.
        with suppress(DamageError), self._explained("write to"), self._borrow(writing=True) as db:
            pages = max(1, step // PAGE)
            for _ in range(0, db.execute("PRAGMA freelist_count").fetchone()[0], pages):
                with self._turn(PATIENCE_S):
                    db.executescript(f"PRAGMA incremental_vacuum({pages})")  # execute() would stop after one page
                self._empty_log(db, BRIEF_S)

    def empty_log(self, wait_s: float = PATIENCE_S) -> bool:
        """Overwrites deleted pages in the file and cuts the log to nothing. False if a reader stood in the way."""
        with self._explained("write to"), self._borrow(writing=True) as db:
            return self._empty_log(db, wait_s)

    def log_size(self) -> int:
        with suppress(FileNotFoundError):
            return Path(f"{self.file}-wal").stat().st_size
        return 0

    def _empty_log(self, db: sqlite3.Connection, wait_s: float) -> bool:
        deadline = time.monotonic() + wait_s
        try:
            while True:
                with suppress(TimeoutError), self._turn(BRIEF_S):
                    if _checkpoint(db):
                        return True
                if time.monotonic() > deadline:
                    return False
                time.sleep(0.01)
        except sqlite3.OperationalError:  # no room to grow the file; what was committed is safe in the log
            return False

    @contextmanager
    def _turn(self, wait_s: float) -> Iterator[None]:
        """Held for every write and checkpoint, so that no two overlap in any process.

        SQLite's own locks let a checkpoint run beside a write, even a TRUNCATE one once it tires of waiting. Before
        3.51.3 that can lose the write: sqlite.org/wal.html#walresetbug.
        """
        deadline = time.monotonic() + wait_s
        handle = os.open(self.folder, os.O_RDONLY)  # not the file: closing that would drop SQLite's locks on it
        try:
            while not _lock(handle):
                if time.monotonic() > deadline:
                    raise TimeoutError("another writer keeps it locked")
                time.sleep(0.002)
            yield
        finally:
            fcntl.flock(handle, fcntl.LOCK_UN)  # a forked child may have the handle too
            os.close(handle)

    @contextmanager
    def _explained(self, verb: str) -> Iterator[None]:
        try:
            yield
        except UnicodeEncodeError as error:
            raise RoseError(f"{error.object!a} is not valid Unicode text") from None
        except (sqlite3.OperationalError, OSError) as error:
            raise DiskError(
                f"cannot {verb} the memory {self.folder}: {error}; check the disk's free space and the permissions"
            ) from error
        except sqlite3.DatabaseError as error:
            if isinstance(error, sqlite3.ProgrammingError):
                raise
            raise DamageError(f"the memory {self.folder} is damaged ({error}); run `rose check`") from error

    @contextmanager
    def _borrow(self, writing: bool) -> Iterator[sqlite3.Connection]:
        db, inode = self._take(writing)
        try:
            yield db
            db.rollback()
        except BaseException:
            db.close()
            raise
        if inode is None:
            db.close()
        else:
            with self._lock:
                self._idle.append((inode, db))

    def _take(self, writing: bool) -> tuple[_Connection, int | None]:
        """A connection, and its file's inode if it is worth keeping."""
        if writing and not self.file.exists():
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            with suppress(FileExistsError):  # SQLite gives its other files this one's mode
                os.close(os.open(self.file, os.O_CREAT | os.O_EXCL, 0o600))
        try:
            inode = self.file.stat().st_ino
        except FileNotFoundError:
            return _blank(), None
        except NotADirectoryError:
            raise RoseError(f"{self.folder} is not a folder; a memory is a folder") from None
        with self._lock:
            while self._idle:
                known, db = self._idle.pop()
                if known == inode and not (db.stands_in and (writing or self._format(db) > db.stands_in)):
                    return db, inode
                db.close()  # the folder was deleted and made again, or its format is being raised
        keep = os.access(self.file, os.W_OK)  # a connection opened on a read-only disk stays read-only for good
        try:
            db, version = self._open("mode=rw", writing)
        except sqlite3.OperationalError:
            if writing:
                raise
            # A full or read-only disk has no room for the shared-memory file. Nobody can be writing then either.
            db, version = self._open("mode=ro&vfs=unix-none" if self.log_size() else "immutable=1", writing)
            keep = False
        if not version:
            db.close()
            return _blank(), None
        return db, inode if keep else None

    def _open(self, options: str, writing: bool) -> tuple[_Connection, int]:
        """A connection, and the file's format: 0 while it has no tables."""
        db = _connect(f"{self.file.absolute().as_uri()}?{options}")
        try:
            if "unix-none" in options:
                db.execute("PRAGMA locking_mode = EXCLUSIVE")  # the log's index is then kept on the heap
            db.executescript("PRAGMA synchronous = FULL; PRAGMA secure_delete = ON; PRAGMA temp_store = MEMORY")
            if writing and self._format(db) < FORMAT:
                self._make(db)
            if (version := self._format(db)) and version < FORMAT:
                for statement in chain(*STEPS[version:]):
                    db.execute(statement.format(kind="TEMP"))
                db.stands_in = version
            return db, version
        except BaseException:
            db.close()
            raise

    def _format(self, db: sqlite3.Connection) -> int:
        application, version, tables = db.execute(
            "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id, pragma_user_version"
        ).fetchone()
        if tables and application != APPLICATION_ID:
            raise RoseError(f"{self.file} belongs to another program; give the memory a folder of its own")
        if version > FORMAT:
            raise RoseError(
                f"the memory {self.folder} has format {version}, and this rose_ros reads up to format {FORMAT}; "
                "upgrade rose_ros, or use another folder"
            )
        return int(version) if tables else 0

    def _make(self, db: sqlite3.Connection) -> None:
        deadline = time.monotonic() + PATIENCE_S
        while True:
            try:
                db.executescript(f"PRAGMA page_size = {PAGE}; PRAGMA auto_vacuum = 2; PRAGMA journal_mode = WAL")
                break
            except sqlite3.OperationalError as error:  # SQLite does not wait when two processes switch to WAL at once
                if "locked" not in str(error) or time.monotonic() > deadline:
                    raise
                time.sleep(0.01)
        with self._turn(PATIENCE_S):
            db.execute("BEGIN IMMEDIATE")
            _upgrade(db, self._format(db))
            db.execute("COMMIT")


def _connect(uri: str) -> _Connection:
    db = _Connection(uri, timeout=PATIENCE_S, isolation_level=None, check_same_thread=False, uri=True)
    db.text_factory = lambda data: data.decode(errors="replace")  # a damaged name must not end a whole query
    add_functions(db)
    return db


def _upgrade(db: sqlite3.Connection, version: int) -> None:
    for statement in chain(*STEPS[version:]):
        db.execute(statement.format(kind=""))
    db.execute(f"PRAGMA user_version = {FORMAT}")


def _blank() -> _Connection:
    db = _connect(":memory:")
    _upgrade(db, 0)
    return db


def _lock(handle: int) -> bool:
    try:
        fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _checkpoint(db: sqlite3.Connection) -> bool:
    """Cuts the log to nothing, unless a reader stands in the way."""
    db.execute(f"PRAGMA busy_timeout = {BRIEF_S * 1000:.0f}")
    try:
        return not db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]
    finally:
        db.execute(f"PRAGMA busy_timeout = {PATIENCE_S * 1000:.0f}")
