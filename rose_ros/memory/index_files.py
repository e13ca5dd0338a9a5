"""The index as the store sees it: files that may be deleted at any time, each named for the clips that it covers."""

import sqlite3
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from rose_ros.memory.database import get_meta, set_meta
from rose_ros.records import Arrays

FOLDER = "index"
SUFFIX = ".atoms1"  # the number is the layout's; a file of any other is deleted and built anew
PATTERN = f"{FOLDER}/*.atoms*"
MIN_CLIPS = 200  # a smaller memory is scanned as quickly, and has no index
ATOM_BYTES = 70  # with a share of the headers, and of entries that outlive their clips


def count_atoms(db: sqlite3.Connection, arrays: Arrays) -> None:
    """Keeps a running mean of a clip's atoms. The store knows no model, so it goes by the longest matrix."""
    atoms = max((len(array) for array in arrays.values() if array.ndim == 2), default=0)
    clips = db.execute("SELECT count(*) FROM (SELECT 1 FROM clips LIMIT 1000)").fetchone()[0]
    mean = get_meta(db, "atoms") or atoms
    set_meta(db, "atoms", mean + (atoms - mean) / clips)


def clip_bytes(db: sqlite3.Connection) -> int:
    """About what a clip takes in the index."""
    return round(ATOM_BYTES * (get_meta(db, "atoms") or 1))


def set_aside(db: sqlite3.Connection, clips: int) -> int:
    """The bytes of the budget that are the index's. They rise gently, lest many clips be evicted when it is due."""
    (thinned,) = db.execute("SELECT total(1 - kept) FROM reviews").fetchone()  # clips' worth of atoms
    return round(clip_bytes(db) * max(0, min(clips, 2 * clips - MIN_CLIPS)) * (1 - float(thinned) / max(1, clips)))


def name(uid: str, revisions: Sequence[int]) -> str:
    return f"{uid}-{revisions[0]}-{revisions[-1]}-{len(revisions)}{SUFFIX}"


def every_file(folder: Path) -> set[Path]:
    """Drafts and leftovers included."""
    return set(folder.glob(PATTERN))


def listing(folder: Path, uid: str) -> dict[Path, tuple[int, int, int]]:
    """This memory's files, each with its first and last revision and its number of clips."""
    found = {}
    for path in (folder / FOLDER).glob(f"{uid}-*{SUFFIX}"):
        fields = path.stem.split("-")[1:]
        if len(fields) == 3 and all(field.isdecimal() for field in fields):
            found[path] = int(fields[0]), int(fields[1]), int(fields[2])
    return found


def drop(db: sqlite3.Connection, folder: Path, clips: Sequence[tuple[int, int]]) -> None:
    """Deletes the files that may hold anything of these clips, given by their first and last revision."""
    oldest, newest = np.array(clips, np.int64).reshape(-1, 2).T
    for path, (first, last, _) in listing(folder, get_meta(db, "uid")).items():
        if ((newest >= first) & (oldest <= last)).any():
            path.unlink(missing_ok=True)


def prune(db: sqlite3.Connection, folder: Path) -> None:
    """Deletes the files that have lost most of their clips."""
    for path, (first, last, count) in listing(folder, get_meta(db, "uid")).items():
        query = "SELECT count(*) FROM clips WHERE revision BETWEEN ? AND ?"
        if db.execute(query, (first, last)).fetchone()[0] < count / 2:
            path.unlink(missing_ok=True)
