"""The memory: one folder that several threads and processes may use at once."""

import json
import logging
import os
import sqlite3
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import astuple
from dataclasses import replace as changed
from pathlib import Path
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from rose_ros.errors import RoseError
from rose_ros.memory import coverage, packing, rows
from rose_ros.memory import scope as scopes
from rose_ros.memory.budget import Budget, folder_size
from rose_ros.memory.catalogue import Catalogue
from rose_ros.memory.database import DamageError, Database, DiskError, count_change, set_meta
from rose_ros.memory.forgetting import Forgetting
from rose_ros.memory.info import Info, read_info
from rose_ros.memory.objects import Objects
from rose_ros.memory.reviews import Reviews
from rose_ros.records import EVERYTHING, Arrays, Clip, Identity, Keyframe, Near, Pose, Recording, Scope, Span
from rose_ros.settings import Settings

T = TypeVar("T")
log = logging.getLogger(__name__)


class Memory:
    """A folder that does not exist reads as empty. `create`, or else the first write, makes it."""

    def __init__(self, folder: str | Path, settings: Settings | None = None, create: bool = False) -> None:
        self.folder = Path(folder).expanduser().absolute()
        self.database = Database(self.folder)
        self.budget = Budget(self.database, settings or Settings())
        self.objects = Objects(self.database, self.budget)
        self.reviews = Reviews(self.database)
        self._catalogue = Catalogue()
        self.damaged: dict[int, str] = {}  # what was wrong with each clip that was skipped, by its number
        self.forgetting = Forgetting(self.database, self.budget)  # reads, so a newer format or a bad path shows now
        if create:
            self.database.create()

    def close(self) -> None:
        self.database.close()

    def __enter__(self) -> "Memory":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def exists(self) -> bool:
        return self.database.file.exists()

    @property
    def identity(self) -> Identity | None:
        stored = self.database.meta("identity")
        return Identity(*json.loads(stored)) if stored else None

    def verify(self, identity: Identity) -> None:
        """Refuses features that do not compare with the memory's."""
        if (own := self.identity) not in (None, identity):
            made, given = (
                f"preset {i.preset}, model {i.model}, features {i.fingerprint}" for i in (own, identity) if i
            )
            raise RoseError(
                f"the memory {self.folder} was made with {made}, not with {given}; "
                "use the preset, model and weights that it was made with, or another folder"
            )

    def adopt(self, identity: Identity) -> None:
        """As `verify`, but a new memory takes this identity."""
        if self.identity is None:
            with self.database.write() as db:
                db.execute("INSERT OR IGNORE INTO meta VALUES ('identity', ?)", (json.dumps(astuple(identity)),))
        self.verify(identity)

    def put(
        self, recording: Recording, replace: bool = False, recorded: int | None = None, shown: float | None = None
    ) -> bool:
        """Stores a clip durably, in place of any with its ID. `recorded` is the wall clock in seconds, if not now.

        False if it is not stored: with `replace`, if it has gone since its last put; with `shown`, as `admits` says.
        """
        self.database.create()
        with self.database.read() as db:
            known = db.execute("SELECT bytes FROM clips WHERE id = ?", (recording.clip.id,)).fetchone()
        self.budget.make_room(max(0, rows.size_of(recording) - (known[0] if known else 0)))
        self.budget.remember()
        with self.database.write() as db:
            if replace and rows.number_of(db, recording.clip.id) is None:
                return False
            if shown is not None and self.forgetting.forbids(db, shown, recording.clip, recording.keyframes):
                return False
            rows.write(db, recording, int(time.time()) if recorded is None else recorded)
        with suppress(DiskError):  # the clip is stored, whatever happens to the spare pages
            self.budget.shrink()
        return True

    def admits(self, shown: float, clip: Clip, keyframes: Sequence[Keyframe]) -> bool:
        """False if a `forget` has taken in this clip since a live camera began to show it, by `time.monotonic`."""
        with self.database.read() as db:
            return not self.forgetting.forbids(db, shown, clip, keyframes)

    def hold(self, clip_id: str, until: int) -> bool:
        """Notes that the clip's last keyframe was still in view at `until`. False if the clip is gone."""
        if not self.has(clip_id):
            return False
        with self.database.write() as db:
            query = "UPDATE clips SET held_until = max(held_until, ?), recorded = ?, revision = ? WHERE id = ?"
            values = min(int(until), scopes.LATEST), int(time.time()), count_change(db), clip_id
            return db.execute(query, values).rowcount > 0

    def update(self, clip: Clip) -> None:
        """Takes in what is new about a stored clip whose file was indexed again: a longer hold, or another name."""
        with self.database.read() as db:
            row = db.execute("SELECT number, source, held_until FROM clips WHERE id = ?", (clip.id,)).fetchone()
        if row and clip.held_until > row[2]:
            self.hold(clip.id, clip.held_until)
        if row and clip.source != row[1]:
            copied = os.path.exists(row[1])  # noqa: PTH110 (which raises nothing)
            with suppress(DamageError), self.database.write() as db:
                (rows.add_alias if copied else rows.rename)(db, row[0], clip.source)

    def tidy(self) -> None:
        """Applies the age limit, the budget and the floor of free disk. DiskError while there is no room to record."""
        if self.exists:
            try:
                self.budget.expire()
                self.budget.make_room()
                self.budget.remember()
            finally:
                self.budget.shrink()
                self.database.empty_log(wait_s=0)

    def forget(self, ids: Iterable[str] = (), scope: Scope = EVERYTHING, everything: bool = False) -> int:
        """Wipes the clips that match both `ids` and `scope`, and says how many. Taught objects stay."""
        return self.forgetting.forget(ids, scope, everything)

    def paused(self, key: str) -> bool:
        return bool(self.database.meta(f"paused {key}"))

    def set_paused(self, key: str, paused: bool) -> None:
        with self.database.write() as db:
            set_meta(db, f"paused {key}", bool(paused))

    def has(self, clip_id: str) -> bool:
        return self._number(clip_id) is not None

    def clip(self, clip_id: str) -> Clip | None:
        """None if it is gone or damaged."""
        stored = self._read(self._number(clip_id), rows.read)
        return stored[0] if stored else None

    def resolve(self, scope: Scope) -> Scope:
        """Checks a scope and names the run of its point, as `in_scope` needs."""
        scopes.window(scope)
        with self.database.read() as db:
            return scopes.resolve(db, scope)

    def clips(self, scope: Scope = EVERYTHING, limit: int | None = None) -> list[Clip]:
        """Newest first."""
        with self.database.read() as db:
            where, values = scopes.condition(db, scope)
            query = f"SELECT {rows.CLIP_COLUMNS} FROM clips WHERE {where} ORDER BY held_until DESC LIMIT :limit"
            return [rows.to_clip(row) for row in db.execute(query, values | {"limit": -1 if limit is None else limit})]

    def keyframes(self, clip_id: str) -> list[Keyframe]:
        """Without their pictures. Empty if the clip is gone or damaged."""
        return self.keyframes_of(self._number(clip_id))

    def keyframes_of(self, number: int | None) -> list[Keyframe]:
        stored = self._read(number, rows.read)
        return packing.unpack_keyframes(stored[1]) if stored else []

    def holes(self, clip_id: str) -> list[Span]:
        return self._read(self._number(clip_id), rows.read_holes) or []

    def picture(self, clip_id: str, index: int) -> bytes:
        """Empty if none is kept, or the clip is gone or damaged."""
        index = int(index)
        found = self._read(self._number(clip_id), lambda db, number: rows.read_pictures(db, number, index, index + 1))
        return found[0] if found else b""

    def load(self, clip_id: str) -> Recording:
        """Raises DamageError unless all of the clip is sound."""
        with self.database.read() as db:
            number = rows.number_of(db, clip_id)
            if number is None or not (stored := rows.read(db, number)):
                raise RoseError(f"the memory {self.folder} has no clip {clip_id!r}")
            keyframes = packing.unpack_keyframes(stored[1])
            pictures = rows.read_pictures(db, number, 0, len(keyframes))
            extras = rows.read_holes(db, number), rows.read_aliases(db, number)
        keyframes = [changed(keyframe, picture=picture) for keyframe, picture in zip(keyframes, pictures, strict=True)]
        return Recording(stored[0], keyframes, packing.unpack_arrays(stored[2]), *extras)

    def arrays(self, numbers: Sequence[int]) -> dict[int, tuple[Clip, Arrays]]:
        """The clips with these numbers that are still there and sound."""
        try:
            with self.database.read() as db:
                found = {number: rows.read(db, number) for number in numbers}
        except DamageError:
            found = {number: self._read(number, rows.read) for number in numbers}
        return {number: (row[0], packing.unpack_arrays(row[2])) for number, row in found.items() if row}

    def catalogue(self, scope: Scope = EVERYTHING) -> NDArray[np.int64]:
        """(4, n): the revision, number, start and held_until of each clip in scope, in order of revision."""
        with self.database.read() as db:
            return self._catalogue.of(db, scope)

    def around(self, scope: Scope, near: Near, after: int | None, limit: int, newest_first: bool) -> list[int]:
        """The numbers of the newest or oldest clips of a scope that may pass `near`, and last beyond `after`."""
        with self.database.read() as db:
            return scopes.around(db, scope, near, after, limit, newest_first)

    def searched(self, scope: Scope = EVERYTHING, clips: NDArray[np.int64] | None = None) -> list[Span]:
        """The stretches of time that the scope's sound clips cover, less their holes.

        `clips` is the catalogue from before a search, so that what came or went during it is not claimed.
        """
        now = self.catalogue(scope)
        clips = now if clips is None else clips
        gone = [] if clips is now else np.setdiff1d(clips[1], now[1]).tolist()
        with self.database.read() as db:
            return coverage.searched(db, scopes.resolve(db, scope), clips, [*self.damaged, *gone])

    def left_out(self, scope: Scope) -> list[str]:
        """Notes on the clips that a scope cannot place in its time or around its point."""
        with self.database.read() as db:
            return coverage.left_out(db, scopes.resolve(db, scope))

    def path(self, scope: Scope = EVERYTHING, limit: int = 2_000) -> list[Pose]:
        """Up to `limit` of the scope's poses, evenly spread, in order of recording. They may be of several frames."""
        scope = self.resolve(scope)
        numbers = _thin(sorted(self.catalogue(scope)[1].tolist()), limit)
        keyframes = (keyframe for number in numbers for keyframe in self.keyframes_of(number))
        return _thin([pose for key in keyframes if (pose := key.viewpoint.pose) and scopes.in_scope(scope, key)], limit)

    def usage(self) -> tuple[int, int]:
        """Clips and bytes: the part of `info` that is cheap at any size."""
        with self.database.read() as db:
            return db.execute("SELECT count(*) FROM clips").fetchone()[0], folder_size(self.folder)

    def info(self) -> Info:
        return read_info(self.database, self.identity, self.budget.limit)

    def _number(self, clip_id: str) -> int | None:
        with self.database.read() as db:
            return rows.number_of(db, clip_id)

    def _read(self, number: int | None, reader: Callable[[sqlite3.Connection, int], T]) -> T | None:
        """Damage is reported once, and the clip skipped."""
        if number is None:
            return None
        try:
            with self.database.read() as db:
                return reader(db, number)
        except DamageError as error:
            if number not in self.damaged:
                log.warning("skipping a damaged clip in %s: %s; `rose check` names it", self.folder, error)
            self.damaged[number] = str(error)
            return None


def _thin(items: list[T], limit: int) -> list[T]:
    return [items[index] for index in np.linspace(0, len(items) - 1, min(limit, len(items))).round().astype(int)]
