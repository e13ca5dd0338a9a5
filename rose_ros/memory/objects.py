"""Taught objects and their watches. Eviction never touches them."""

import difflib
import logging
import sqlite3
import time
import unicodedata
from dataclasses import dataclass

from rose_ros.errors import RoseError
from rose_ros.limits import MAX_NAME_LENGTH, MAX_OBJECTS, MAX_WATCHES
from rose_ros.memory.budget import MB, Budget
from rose_ros.memory.database import DamageError, Database
from rose_ros.memory.packing import checksum, pack_arrays, unpack_arrays
from rose_ros.records import Arrays

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Taught:
    name: str
    watched: bool
    streamed: bool = False


def key_of(name: str) -> str:
    """Names that differ only in case, spacing or Unicode form have the same key."""
    if len(name) > MAX_NAME_LENGTH:
        raise RoseError(f"the name has {len(name)} characters; the most is {MAX_NAME_LENGTH}")
    key = " ".join(unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", name).casefold()).split())
    if not key:
        raise RoseError("the object's name is empty")
    if any(unicodedata.category(character) in ("Cc", "Cs") for character in key):
        raise RoseError(f"the name {name!a} has control characters or is not valid Unicode")
    return key


class Objects:
    def __init__(self, database: Database, budget: Budget) -> None:
        self._database = database
        self._budget = budget
        self._watched: tuple[list[tuple[str, str, int, int]], dict[str, Arrays]] = ([], {})

    def put(self, name: str, arrays: Arrays) -> None:
        """In place of any that the name has. Its watch stays."""
        key, data, room = key_of(name), pack_arrays(arrays), self._budget.limit // 2
        with self._database.write() as db:
            query = "SELECT count(*), total(length(arrays)) FROM objects WHERE key != ?"
            count, size = db.execute(query, (key,)).fetchone()
            if count >= MAX_OBJECTS:
                raise RoseError(f"{count} objects are taught already, which is the most; remove one first")
            if size + len(data) > room:
                raise RoseError(
                    f"taught objects may take half of the budget, {room / MB:g} MB; remove one or raise budget_mb"
                )
            db.execute(
                "INSERT INTO objects VALUES (?, ?, 0, ?, ?) ON CONFLICT (key) DO UPDATE "
                "SET name = excluded.name, checksum = excluded.checksum, arrays = excluded.arrays",
                (key, " ".join(name.split()), checksum(data), data),
            )

    def has(self, name: str) -> bool:
        with self._database.read() as db:
            return db.execute("SELECT 1 FROM objects WHERE key = ?", (key_of(name),)).fetchone() is not None

    def get(self, name: str) -> Arrays:
        with self._database.read() as db:
            query = "SELECT checksum, arrays FROM objects WHERE key = ?"
            expected, data = db.execute(query, (_known(db, name),)).fetchone()
        if not isinstance(data, bytes) or checksum(data) != expected:
            raise DamageError(f"the object {name!r} is damaged; teach it again, with replace")
        return unpack_arrays(data)

    def remove(self, name: str) -> None:
        with self._database.read() as db:
            key = _known(db, name)
        with self._database.write() as db:
            db.execute("DELETE FROM objects WHERE key = ?", (key,))
        self._budget.shrink()
        self._database.empty_log()

    def watch(self, name: str, on: bool = True, stream: bool = False) -> None:
        """What is stored differs with each call, so that setting a watch again reports again. It is even to stream."""
        with self._database.read() as db:
            key = _known(db, name)
        with self._database.write() as db:
            others = db.execute("SELECT count(*) FROM objects WHERE watched AND key != ?", (key,)).fetchone()[0]
            if on and others >= MAX_WATCHES:
                raise RoseError(f"{others} objects are watched already, which is the most; end a watch first")
            db.execute(
                "UPDATE objects SET watched = ? WHERE key = ?", (2 * time.time_ns() + (not stream) if on else 0, key)
            )

    def watched(self) -> dict[str, Arrays]:
        """The very same dict for as long as no watch is set or ended, and the very same arrays until theirs is."""
        with self._database.read() as db:
            state = db.execute("SELECT key, name, checksum, watched FROM objects WHERE watched ORDER BY key").fetchall()
        if state != self._watched[0]:
            found = {}
            for row in state:
                name = row[1]
                try:
                    found[name] = (self._watched[1].get(name) if row in self._watched[0] else None) or self.get(name)
                except RoseError as error:  # damaged or just removed; the other watches go on
                    log.warning("not watching: %s", error)
            self._watched = state, found
        return self._watched[1]

    def list(self) -> list[Taught]:
        with self._database.read() as db:
            query = "SELECT name, watched FROM objects ORDER BY key"
            return [
                Taught(name, bool(watched), watched > 0 and watched % 2 == 0) for name, watched in db.execute(query)
            ]


def _known(db: sqlite3.Connection, name: str) -> str:
    """The key of a taught object."""
    key = key_of(name)
    if db.execute("SELECT 1 FROM objects WHERE key = ?", (key,)).fetchone():
        return key
    names = dict(db.execute("SELECT key, name FROM objects"))
    if not names:
        raise RoseError(f"no object is called {name!r}: none has been taught yet")
    nearest = ", ".join(repr(names[near]) for near in difflib.get_close_matches(key, names, n=3, cutoff=0))
    raise RoseError(f"no object is called {name!r}; the nearest names are {nearest}")
