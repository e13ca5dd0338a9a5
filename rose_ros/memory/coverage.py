"""What an answer covers: the times that were searched, and what its filters left out."""

import sqlite3
from collections.abc import Collection
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from rose_ros.memory import reviews, tracks
from rose_ros.memory import scope as scopes
from rose_ros.records import CALENDAR, SECOND, Near, Scope, Span
from rose_ros.wording import count

SPAN_GAP = int(1.02 * SECOND)  # clips this close count as one stretch, since keyframes are as far apart
MAX_SPANS = 1_000

Stamps = NDArray[np.int64]


def searched(db: sqlite3.Connection, scope: Scope, clips: Stamps, skipped: Collection[int]) -> list[Span]:
    """`clips` is the scope's catalogue. The times of those whose numbers are `skipped` are holes."""
    _, numbers, starts, ends = clips
    sound = ~np.isin(numbers, list(skipped))
    query = "SELECT number, start, end FROM holes WHERE end >= ? AND start <= ?"
    stored = np.array(db.execute(query, scopes.window(scope)).fetchall(), np.int64).reshape(-1, 3)
    holes = [stored[np.isin(stored[:, 0], numbers), 1:], np.c_[starts, ends][~sound]]
    if scope.near and sound.any():
        holes.append(_elsewhere(db, scope.near, clips[:, sound]))
    return spans(starts[sound], ends[sound], np.concatenate(holes), scope)


def spans(starts: Stamps, ends: Stamps, holes: Stamps, scope: Scope) -> list[Span]:
    """(n,) stamps of clips, and (m, 2) of holes -> the stretches of the scope's time that are covered, in order.

    Past MAX_SPANS the shortest are left out: bridging their gaps would claim time that nobody watched.
    """
    holes = holes[holes[:, 0] < holes[:, 1]]
    (starts, ends), (opens, closes) = _joined(starts, ends, SPAN_GAP), _joined(holes[:, 0], holes[:, 1], -1)
    since, until = scopes.window(scope)
    clear = np.c_[np.r_[since, closes.clip(min=since)], np.r_[opens.clip(max=until), until]]
    clear = clear[clear[:, 0] <= clear[:, 1]]
    # Each stretch with each of the times between holes that it meets.
    firsts = np.searchsorted(clear[:, 1], starts)
    counts = (np.searchsorted(clear[:, 0], ends, "right") - firsts).clip(0)
    met = clear[np.repeat(firsts - counts.cumsum() + counts, counts) + np.arange(counts.sum())]
    starts, ends = np.maximum(np.repeat(starts, counts), met[:, 0]), np.minimum(np.repeat(ends, counts), met[:, 1])
    kept = np.sort(np.argsort(ends - starts, kind="stable")[-MAX_SPANS:])
    return list(zip(starts[kept].tolist(), ends[kept].tolist(), strict=True))


def left_out(db: sqlite3.Connection, scope: Scope) -> list[str]:
    """Notes on the clips that a resolved scope passes over although they may well be of its time or place."""

    def matching(wider: Scope, term: str, **values: object) -> int:
        where, own = scopes.condition(db, wider)
        return int(db.execute(f"SELECT count(*) FROM clips WHERE {where} AND {term}", own | values).fetchone()[0])

    notes = ["some older footage was dropped, since newer footage repeats it"] * reviews.has_dropped(db, scope)
    if scopes.window(scope)[0] >= CALENDAR and (undated := matching(replace(scope, since=0, until=CALENDAR - 1), "1")):
        notes.append(f"left out {count(undated, 'clip')} without dates")
    if near := scope.near:
        placed = "SELECT 1 FROM places WHERE number = clips.number AND frame = :frame AND run = :run"
        others = matching(replace(scope, near=None), f"NOT EXISTS ({placed})", frame=near.frame, run=near.run)
        notes.append(f"near is in run {near.run} of {near.frame}" if near.run else f"no such clip is in {near.frame}")
        notes += [f"left out {count(others, 'clip')} of other runs or without poses"] if others else []
    return notes


def _joined(starts: Stamps, ends: Stamps, gap: int) -> tuple[Stamps, Stamps]:
    """In order, and as one where they are at most `gap` apart."""
    starts, ends = np.sort(starts), np.sort(ends)
    breaks, edge = starts[1:] - ends[:-1] > gap, np.ones(min(1, len(starts)), bool)
    return starts[np.r_[edge, breaks]], ends[np.r_[breaks, edge]]


def _elsewhere(db: sqlite3.Connection, near: Near, clips: Stamps) -> Stamps:
    """(m, 2): when the clips were not near the point, each time from the keyframe before to the one after."""
    _, numbers, starts, ends = clips
    query = "SELECT checksum, keyframes FROM contents WHERE number = ?"
    rows = ((number, *(db.execute(query, (number,)).fetchone() or (0, b""))) for number in numbers.tolist())
    each = [tracks.track(number, checksum, packed, near.frame, near.run) for number, checksum, packed in rows]
    steps, counts = np.frombuffer(b"".join(one.tobytes() for one in each), tracks.STEP), np.array(list(map(len, each)))
    before, after, read = np.roll(steps["stamp"], 1), np.roll(steps["stamp"], -1), counts > 0
    before[(counts.cumsum() - counts)[read]], after[counts.cumsum()[read] - 1] = starts[read] - 1, ends[read] + 1
    return np.stack([before, after], axis=1)[~tracks.is_near(steps, near)]
