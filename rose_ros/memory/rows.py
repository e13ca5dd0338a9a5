"""One clip as rows of the tables: writing, reading with its checksums, and deleting."""

import math
import sqlite3
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from rose_ros.errors import RoseError
from rose_ros.memory import index_files, packing
from rose_ros.memory.database import DamageError, count_change
from rose_ros.memory.scope import EARLIEST, LATEST, text
from rose_ros.records import Clip, Keyframe, Recording, Span

CLIP_COLUMNS = "id, source, start, end, held_until, camera, robot, origin, open, recorded"
PARTS = ("pictures", "contents", "places", "holes", "aliases", "reviews")  # the other tables that have rows of a clip
OPEN_FOR_S = 60  # an open clip that nobody has written for this long was left by a crash


def to_clip(row: Sequence[Any]) -> Clip:
    """From CLIP_COLUMNS."""
    *fields, flag, recorded = row
    clip = Clip(*fields)
    return replace(clip, open=True) if is_open(flag, recorded) else clip


def is_open(flag: bool, recorded: int) -> bool:
    return bool(flag) and abs(time.time() - recorded) < OPEN_FOR_S


def size_of(recording: Recording) -> int:
    """The bytes of its arrays and pictures."""
    return sum(array.nbytes for array in recording.arrays.values()) + sum(len(k.picture) for k in recording.keyframes)


def scan(
    db: sqlite3.Connection, columns: str, where: str = "1", values: dict[str, Any] | None = None
) -> Iterator[tuple[Any, ...]]:
    """Rows of `clips` in order of recording. Past a ruined page it goes on one at a time, and skips what is lost."""
    last, values = 0, values or {}
    try:
        for row in db.execute(f"SELECT number, {columns} FROM clips WHERE {where} ORDER BY number", values):
            last = row[0]
            yield row[1:]
    except sqlite3.OperationalError:
        raise
    except sqlite3.DatabaseError:
        query = f"SELECT {columns} FROM clips NOT INDEXED WHERE number = :number AND {where}"
        for (number,) in db.execute("SELECT number FROM contents WHERE number > ?", (last,)).fetchall():
            with suppress(sqlite3.DatabaseError):
                yield from db.execute(query, values | {"number": number}).fetchall()


def lost(db: sqlite3.Connection) -> list[int]:
    """The numbers of clips whose very rows are ruined, so that not even their IDs are known."""
    listed = {number for number, _ in scan(db, "number, source")}
    with suppress(sqlite3.DatabaseError):  # damage to `contents` shows when each clip is read
        return [number for (number,) in db.execute("SELECT number FROM contents") if number not in listed]
    return []


def number_of(db: sqlite3.Connection, clip_id: str) -> int | None:
    """A clip's place in the order of recording. No number is ever used twice."""
    return next((row[0] for row in scan(db, "number", "id = :id", {"id": clip_id})), None)


def write(db: sqlite3.Connection, recording: Recording, recorded: int, thinned: bool = False) -> None:
    """Adds or replaces a clip. `recorded` is the wall clock in seconds."""
    clip = recording.clip
    clip = replace(clip, source=text(clip.source), camera=text(clip.camera), robot=text(clip.robot))
    stamps = [int(stamp) for stamp in (clip.start, clip.end, max(clip.end, clip.held_until), clip.origin)]
    if not all(EARLIEST <= stamp <= LATEST for stamp in stamps):
        raise RoseError(f"clip {clip.id} has stamps that do not fit 64 bits of nanoseconds: {stamps}")
    revision = count_change(db)
    number = number_of(db, clip.id) or revision
    db.execute(
        "INSERT OR REPLACE INTO clips VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        (
            *(number, revision, recorded, size_of(recording), clip.id, clip.source),
            *(*stamps[:3], clip.camera, clip.robot, stamps[3], bool(clip.open)),
        ),
    )
    keyframes, arrays = packing.pack_keyframes(recording.keyframes), packing.pack_arrays(recording.arrays)
    checksum = packing.checksum(_label(clip), keyframes, arrays)
    db.execute("INSERT OR REPLACE INTO contents VALUES (?, ?, ?, ?)", (number, checksum, keyframes, arrays))
    _write_pictures(db, number, [keyframe.picture for keyframe in recording.keyframes])
    _write_places(db, number, recording.keyframes)
    db.executemany("INSERT OR REPLACE INTO holes VALUES (?, ?, ?)", [(number, *hole) for hole in recording.holes])
    db.executemany("INSERT OR IGNORE INTO aliases VALUES (?, ?)", [(number, name) for name in recording.aliases])
    db.execute("DELETE FROM forgotten WHERE id = ?", (clip.id,))
    db.execute("DELETE FROM reviews WHERE number = ?", (number,))
    if not (clip.open or thinned):
        index_files.count_atoms(db, recording.arrays)


def read(db: sqlite3.Connection, number: int) -> tuple[Clip, bytes, bytes] | None:
    """A clip with its packed keyframes and arrays; None if it is gone."""
    row = db.execute(f"SELECT {CLIP_COLUMNS} FROM clips WHERE number = ?", (number,)).fetchone()
    if row is None:
        return None
    stored = db.execute("SELECT checksum, keyframes, arrays FROM contents WHERE number = ?", (number,)).fetchone()
    try:
        clip = to_clip(row)
        if stored[0] == packing.checksum(_label(clip), stored[1], stored[2]):
            return clip, stored[1], stored[2]
    except TypeError:  # the row is missing, or a value has changed its type
        pass
    raise DamageError("its checksum does not match")


def read_holes(db: sqlite3.Connection, number: int) -> list[Span]:
    return db.execute("SELECT start, end FROM holes WHERE number = ? ORDER BY start", (number,)).fetchall()


def read_aliases(db: sqlite3.Connection, number: int) -> list[str]:
    return [name for (name,) in db.execute("SELECT source FROM aliases WHERE number = ?", (number,))]


def add_alias(db: sqlite3.Connection, number: int, source: str) -> None:
    db.execute("INSERT OR IGNORE INTO aliases SELECT number, ? FROM clips WHERE number = ?", (source, number))
    count_change(db)


def rename(db: sqlite3.Connection, number: int, source: str) -> None:
    """Gives a clip another source, and keeps the one that it had as an alias."""
    if stored := read(db, number):
        clip, keyframes, arrays = stored
        checksum = packing.checksum(_label(replace(clip, source=source)), keyframes, arrays)
        db.execute("UPDATE clips SET source = ? WHERE number = ?", (source, number))
        db.execute("UPDATE contents SET checksum = ? WHERE number = ?", (checksum, number))
        add_alias(db, number, clip.source)


def read_pictures(db: sqlite3.Connection, number: int, start: int, stop: int) -> list[bytes]:
    """The pictures of keyframes `start` to `stop`; empty where none is kept."""
    found: dict[int, bytes] = {}
    for first, count, checksum, data in db.execute(
        "SELECT first, count, checksum, data FROM pictures WHERE number = ? AND first < ? AND first + count > ?",
        (number, stop, start),
    ).fetchall():
        if not isinstance(data, bytes) or packing.checksum(data) != checksum:
            raise DamageError("the checksum of its pictures does not match")
        found.update(enumerate(packing.unpack_pictures(data, count), first))
    return [found.get(index, b"") for index in range(start, stop)]


def delete(db: sqlite3.Connection, number: int, tables: Sequence[str] = PARTS) -> int:
    """Returns 1, or 0 if the clip was gone already."""
    for table in tables:
        db.execute(f"DELETE FROM {table} WHERE number = ?", (number,))
    count_change(db)
    return db.execute("DELETE FROM clips WHERE number = ?", (number,)).rowcount


def _label(clip: Clip) -> bytes:
    """The fields that never change once written."""
    return "\0".join(map(str, (clip.id, clip.source, clip.camera, clip.robot, clip.start, clip.end))).encode()


def _write_pictures(db: sqlite3.Connection, number: int, pictures: list[bytes]) -> None:
    """Keeps the rows that an earlier put wrote, as far as they still hold, and adds one for the rest."""
    done = 0
    query = "SELECT first, count, checksum FROM pictures WHERE number = ? ORDER BY first"
    for first, count, checksum in db.execute(query, (number,)).fetchall():
        if first != done or checksum != packing.checksum(packing.pack_pictures(pictures[first : first + count])):
            break
        done += count
    db.execute("DELETE FROM pictures WHERE number = ? AND first >= ?", (number, done))
    if any(pictures[done:]):
        data = packing.pack_pictures(pictures[done:])
        row = (number, done, len(pictures) - done, packing.checksum(data), data)
        db.execute("INSERT INTO pictures VALUES (?, ?, ?, ?, ?)", row)


def _write_places(db: sqlite3.Connection, number: int, keyframes: Sequence[Keyframe]) -> None:
    points: dict[tuple[str, str], list[tuple[float, float]]] = defaultdict(list)
    for keyframe in keyframes:
        pose = keyframe.viewpoint.pose
        if pose and math.isfinite(pose.position[0] + pose.position[1]):
            points[pose.frame, pose.run].append((float(pose.position[0]), float(pose.position[1])))
    db.execute("DELETE FROM places WHERE number = ?", (number,))
    for (frame, run), places in points.items():
        xs, ys = zip(*places, strict=True)
        row = (number, frame, run, min(xs), max(xs), min(ys), max(ys))
        db.execute("INSERT INTO places VALUES (?, ?, ?, ?, ?, ?, ?)", row)
