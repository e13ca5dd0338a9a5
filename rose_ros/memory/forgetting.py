"""Forgetting: on disk, in the index, in what recorders have yet to store, and in what search nodes show."""

import json
import sqlite3
import time
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from typing import NamedTuple

from rose_ros.errors import RoseError
from rose_ros.memory import claims, index_files, rows, tracks
from rose_ros.memory import scope as scopes
from rose_ros.memory.budget import Budget
from rose_ros.memory.database import Database, DiskError, get_meta, set_meta
from rose_ros.records import CALENDAR, EVERYTHING, Clip, Keyframe, Near, Scope

KEPT_REQUESTS = 1_000  # a recorder needs only those of the last seconds
DISPLAY_S = 5.0  # for a search node to take down its last answer


class _Found(NamedTuple):
    id: str
    source: str
    camera: str
    start: int
    number: int
    revision: int
    bytes: int
    open: bool
    recorded: int


class Forgetting:
    def __init__(self, database: Database, budget: Budget) -> None:
        self._database, self._budget = database, budget
        with database.read() as db:  # earlier requests may be from an earlier boot, and so on another monotonic clock
            self._opened_at = get_meta(db, "uid"), db.execute("SELECT max(number) FROM erasures").fetchone()[0] or 0

    @property
    def wipes(self) -> int:
        """Changes with each `forget`. Whatever was read before then must not be kept or shown."""
        return int(self._database.meta("wipes") or 0)

    def claim_display(self, wipes: int) -> claims.Claim:
        """To be held while something is shown that was read at that count. The next `forget` waits for its release."""
        return claims.Claim(self._database.folder, "display", wipes)

    def count(self, ids: Iterable[str], scope: Scope, everything: bool) -> int:
        """The clips that `forget` would wipe."""
        return len(self._read(ids, scope, everything)[2])

    def forget(self, ids: Iterable[str], scope: Scope, everything: bool) -> int:
        (wanted, scope, found), folder = self._read(ids, scope, everything), self._database.folder
        self._drop_index(found)  # first, which makes room on a full disk
        with self._database.write() as db:
            found = _find(db, wanted, scope)
            for request in _still_recording(found) if wanted else [scope]:
                _note_request(db, request)
            db.executemany("INSERT OR IGNORE INTO forgotten VALUES (?)", [(clip.id,) for clip in found])
        count = self._budget.delete((clip.number, clip.bytes) for clip in found)
        with self._database.write() as db:
            set_meta(db, "wipes", (get_meta(db, "wipes") or 0) + 1)
        tracks.clear()
        self._drop_index(found)  # again, since a file may have been finished meanwhile
        for path in index_files.every_file(folder) if everything else ():
            path.unlink(missing_ok=True)
        self._budget.shrink()
        if not self._database.empty_log():
            raise DiskError(
                f"{count} clips are forgotten but not yet wiped, since {folder} is being read by another "
                "program or its disk is full; ask again"
            )
        self._wait_for_displays(count)
        return count

    def forbids(self, db: sqlite3.Connection, shown: float, clip: Clip, keyframes: Sequence[Keyframe]) -> bool:
        """Whether a live clip was asked to be forgotten. Its camera first showed it at `shown`, by `time.monotonic`."""
        uid, known = self._opened_at
        query = "SELECT scope FROM erasures WHERE number > ? AND asked >= ?"
        requests = db.execute(query, (known if uid == get_meta(db, "uid") else 0, shown)).fetchall()
        if any(scopes.covers(_read_scope(text), clip, keyframes) for (text,) in requests):
            return True
        return db.execute("SELECT 1 FROM forgotten WHERE id = ?", (clip.id,)).fetchone() is not None

    def _read(self, ids: Iterable[str], scope: Scope, everything: bool) -> tuple[set[str], Scope, list[_Found]]:
        """A request, checked and resolved, with the clips that match it."""
        wanted = {ids} if isinstance(ids, str) else set(ids)
        if (bool(wanted) or scope != EVERYTHING) == everything:
            raise RoseError("say what to forget: either clips, a time range or a camera, or else everything")
        if scope.near and scope.near.of_object:
            raise RoseError("clips are forgotten by where the camera was; only a search knows where an object is")
        self._database.require()
        with self._database.read() as db:
            found = _find(db, wanted, scope := scopes.resolve(db, scope))
        if not wanted:
            _refuse_if_unclear(found, scope)
        return wanted, scope, found

    def _drop_index(self, found: Sequence[_Found]) -> None:
        with self._database.read() as db:
            index_files.drop(db, self._database.folder, [(clip.number, clip.revision) for clip in found])

    def _wait_for_displays(self, count: int) -> None:
        deadline = time.monotonic() + DISPLAY_S
        while claims.claimed(self._database.folder, "display") - {claims.digest(self.wipes)}:
            if time.monotonic() > deadline:
                raise RoseError(f"{count} clips are wiped, but a search node still shows its last answer; restart it")
            time.sleep(0.01)


def _find(db: sqlite3.Connection, ids: set[str], scope: Scope) -> list[_Found]:
    where, values = scopes.condition(db, scope)
    if len(ids) == 1:  # by the index, since the command asks about each ID
        where, values = f"id = :id AND {where}", values | {"id": scopes.text(*ids)}
    matching = map(_Found._make, rows.scan(db, ", ".join(_Found._fields), where, values))
    return [clip for clip in matching if not ids or clip.id in ids]


def _refuse_if_unclear(found: Sequence[_Found], scope: Scope) -> None:
    """What would merely widen a search may cost a memory here."""
    if scope.since is not None and scope.since < CALENDAR and any(clip.start >= CALENDAR for clip in found):
        raise RoseError("since counts seconds from 1970, so this one takes in every dated clip; give a date")
    files = sorted({clip.source for clip in found if scope.camera not in ("", clip.camera, clip.source)})
    if len(files) > 1:
        raise RoseError(f"{scope.camera!r} names {len(files)} files, such as {files[0]} and {files[1]}; give one path")


def _still_recording(found: Sequence[_Found]) -> list[Scope]:
    """The rest of these clips, which waits in a recorder."""
    return [Scope(clip.start, camera=clip.camera) for clip in found if rows.is_open(clip.open, clip.recorded)]


def _note_request(db: sqlite3.Connection, scope: Scope) -> None:
    added = db.execute("INSERT INTO erasures VALUES (NULL, ?, ?)", (time.monotonic(), json.dumps(asdict(scope))))
    db.execute("DELETE FROM erasures WHERE number <= ? - ?", (added.lastrowid, KEPT_REQUESTS))


def _read_scope(text: str) -> Scope:
    fields = json.loads(text)
    return Scope(**fields | {"near": fields["near"] and Near(**fields["near"])})
