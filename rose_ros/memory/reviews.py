"""Thinning as the store sees it: which clips are due, how novel their parts are, and what has been dropped."""

import json
import sqlite3
from dataclasses import dataclass

import numpy as np

from rose_ros.memory import rows
from rose_ros.memory.database import Database, get_meta, set_meta
from rose_ros.memory.scope import window
from rose_ros.records import CALENDAR, Clip, Floats, Recording, Scope

Dropped = tuple[int, int, int]  # the first and last stamp of what was dropped, and of the last footage that repeated it


@dataclass(frozen=True)
class Review:
    novelty: Floats  # of each window in its atom map: from 0, for one that newer footage repeats, to 1
    witnessed: int  # the last stamp of that footage
    wipes: int  # as the count was then; a later `forget` may have taken that footage
    due: int | None  # the memory's count of changes from which another review is worthwhile
    kept: float = 1.0  # the share of the clip's atoms that thinning has left


@dataclass(frozen=True)
class Entry:
    number: int
    revision: int
    id: str


class Reviews:
    def __init__(self, database: Database) -> None:
        self._database = database

    def unreviewed(self, recent: float) -> Entry | None:
        """The oldest clip that has had no review, unless it is among the newest `recent` bytes."""
        with self._database.read() as db:
            query = "SELECT number, revision, id FROM clips WHERE number > ? AND number < ? ORDER BY number LIMIT 1"
            return _entry(db.execute(query, (get_meta(db, "reviewed") or 0, _first_recent(db, recent))).fetchone())

    def due(self) -> Entry | None:
        with self._database.read() as db:
            query = "SELECT number, revision, id FROM reviews CROSS JOIN clips USING (number) WHERE due < ? LIMIT 1"
            return _entry(db.execute(query, (get_meta(db, "changes"),)).fetchone())

    def least_novel(self, below: float) -> Entry | None:
        """The clip with the least novel window; of several, the oldest."""
        with self._database.read() as db:
            query = "SELECT number, revision, id FROM reviews CROSS JOIN clips USING (number) WHERE least < ?"
            return _entry(db.execute(f"{query} ORDER BY least, number LIMIT 1", (below,)).fetchone())

    def newer(self, entry: Entry, clip: Clip, limit: int) -> list[Entry]:
        """The clips that its camera recorded next. Old footage that was imported later is not among them."""
        query = (
            "SELECT number, revision, id FROM clips WHERE number > ? AND camera = ? AND robot = ? AND start >= ? "
            "ORDER BY number LIMIT ?"
        )
        values = entry.number, clip.camera, clip.robot, clip.end if clip.start >= CALENDAR else 0, limit
        with self._database.read() as db:
            return [Entry(*row) for row in db.execute(query, values)]

    def thinned_since(self, changes: int) -> set[str]:
        """The IDs of the clips that have been thinned since the memory's count of changes was that."""
        with self._database.read() as db:
            query = "SELECT id FROM clips CROSS JOIN reviews USING (number) WHERE revision > ? AND kept < 1"
            return {clip_id for (clip_id,) in db.execute(query, (changes,))}

    def hide(self, scope: Scope) -> bool:
        """Whether footage of a scope may have been dropped as a repeat of footage that is outside it."""
        with self._database.read() as db:
            if not (has_dropped(db, scope) and (stamps := dropped(db))):
                return False
            is_topic = (
                not scope.camera or db.execute("SELECT 1 FROM clips WHERE camera = ?", (scope.camera,)).fetchone()
            )
        return bool(window(scope)[1] < stamps[2] or scope.near or not is_topic)

    def inherit(self, other: "Reviews") -> None:
        """For a merge: what the other memory has dropped is missing from this one too."""
        with other._database.read() as db:
            stamps = dropped(db)
        if stamps:
            with self._database.write() as db:
                _note_dropped(db, stamps)

    def get(self, entry: Entry) -> Review | None:
        with self._database.read() as db:
            query = "SELECT novelty, witnessed, wipes, due, kept FROM reviews WHERE number = ?"
            row = db.execute(query, (entry.number,)).fetchone()
        return Review(np.frombuffer(row[0], "<f4"), *row[1:]) if row else None

    def put(self, entry: Entry, review: Review) -> None:
        with self._database.write() as db:
            if _is_unchanged(db, entry):
                _write(db, entry, review)
            set_meta(db, "reviewed", max(entry.number, get_meta(db, "reviewed") or 0))

    def replace(self, entry: Entry, clip: Clip, rest: Recording | None, review: Review) -> bool:
        """Stores what is left of a clip, with the review of that. False if it has been changed or deleted meanwhile."""
        with self._database.write() as db:
            if not _is_unchanged(db, entry):
                return False
            if rest:
                (recorded,) = db.execute("SELECT recorded FROM clips WHERE number = ?", (entry.number,)).fetchone()
                rows.write(db, rest, recorded, thinned=True)
                _write(db, entry, review)
            else:
                rows.delete(db, entry.number)
            _note_dropped(db, (clip.start, clip.held_until, review.witnessed))
        return True


def dropped(db: sqlite3.Connection) -> Dropped | None:
    stored = get_meta(db, "dropped")
    return tuple(json.loads(stored)) if stored else None


def _note_dropped(db: sqlite3.Connection, new: Dropped) -> None:
    old = dropped(db) or new
    set_meta(db, "dropped", json.dumps([min(old[0], new[0]), max(old[1], new[1]), max(old[2], new[2])]))


def has_dropped(db: sqlite3.Connection, scope: Scope) -> bool:
    """Whether footage of the scope's time may have been dropped. That ends once all footage of then is deleted."""
    if not (stamps := dropped(db)):
        return False
    (first, last, witnessed), (since, until) = stamps, window(scope)
    met = since <= last and until >= first
    return met and db.execute("SELECT 1 FROM clips WHERE start <= ?", (witnessed,)).fetchone() is not None


def _first_recent(db: sqlite3.Connection, size: float) -> int:
    first = 0
    for first, clip_size in db.execute("SELECT number, bytes FROM clips ORDER BY number DESC"):  # noqa: B007
        if (size := size - clip_size) <= 0:
            break
    return first


def _entry(row: tuple[int, int, str] | None) -> Entry | None:
    return Entry(*row) if row else None


def _is_unchanged(db: sqlite3.Connection, entry: Entry) -> bool:
    return db.execute("SELECT 1 FROM clips WHERE revision = ?", (entry.revision,)).fetchone() is not None


def _write(db: sqlite3.Connection, entry: Entry, review: Review) -> None:
    novelty = review.novelty.astype("<f4")
    row = entry.number, float(novelty.min()), review.kept, review.wipes, review.witnessed, review.due
    db.execute("INSERT OR REPLACE INTO reviews VALUES (?, ?, ?, ?, ?, ?, ?)", (*row, novelty.tobytes()))
