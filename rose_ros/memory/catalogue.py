"""The clips of a scope as arrays, kept between queries so that their cost does not grow with the memory."""

import sqlite3
import threading
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rose_ros.memory.database import get_meta
from rose_ros.memory.rows import scan
from rose_ros.memory.scope import condition, window
from rose_ros.records import Scope

COLUMNS = ("revision", "number", "start", "held_until")


class Catalogue:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._state: tuple[str, int] = ("", 0)  # the memory's uid and count of changes
        self._all = np.empty((len(COLUMNS), 0), np.int64)
        self._last: tuple[Scope, NDArray[np.int64]] | None = None

    def of(self, db: sqlite3.Connection, scope: Scope) -> NDArray[np.int64]:
        """(4, n) COLUMNS, in order of revision."""
        with self._lock:
            if (state := (get_meta(db, "uid"), get_meta(db, "changes"))) != self._state:
                self._all, self._state, self._last = self._caught_up(db, state), state, None
            if self._last is None or self._last[0] != scope:
                self._last = scope, self._narrowed(db, scope)
            return self._last[1]

    def _narrowed(self, db: sqlite3.Connection, scope: Scope) -> NDArray[np.int64]:
        since, until = window(scope)
        kept = (self._all[3] >= since) & (self._all[2] <= until)
        if scope.camera or scope.robot or scope.near:
            kept &= np.isin(self._all[1], _select(db, ("number",), *condition(db, scope))[0])
        return self._all if kept.all() else self._all[:, kept]

    def _caught_up(self, db: sqlite3.Connection, state: tuple[str, int]) -> NDArray[np.int64]:
        """Recording changes a few clips and eviction takes the oldest. After anything else, all is read anew."""
        if state[0] == self._state[0] and state[1] > self._state[1]:
            changed = _select(db, COLUMNS, "revision > :known", {"known": self._state[1]})
            count, oldest = db.execute(
                "SELECT (SELECT count(*) FROM clips), (SELECT min(number) FROM clips)"
            ).fetchone()
            numbers = self._all[1]
            clips = np.hstack([self._all[:, (numbers >= (oldest or 0)) & ~np.isin(numbers, changed[1])], changed])
            if clips.shape[1] == count:
                return _by_revision(clips)
        return _by_revision(_select(db, COLUMNS, "1", {}))


def _by_revision(clips: NDArray[np.int64]) -> NDArray[np.int64]:
    return clips.take(np.argsort(clips[0], kind="stable"), axis=1)


def _select(db: sqlite3.Connection, names: tuple[str, ...], where: str, values: dict[str, Any]) -> NDArray[np.int64]:
    """One string a column is several times faster than one tuple a clip."""
    columns = [f"ifnull(CAST({name} AS INTEGER), 0)" for name in names]
    joined = ", ".join(f"group_concat({column})" for column in columns)
    try:
        row = db.execute(f"SELECT {joined} FROM clips WHERE {where}", values).fetchone()
    except sqlite3.DatabaseError:
        return np.array(list(scan(db, ", ".join(columns), where, values)), np.int64).reshape(-1, len(names)).T
    return np.stack([np.fromstring(column or "", np.int64, sep=",") for column in row])
