"""What a Scope means: for one keyframe in Python, and for clips in SQL."""

import math
import sqlite3
import zlib
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rose_ros.errors import RoseError
from rose_ros.memory.packing import unpack_keyframes
from rose_ros.records import SECOND, Keyframe, Near, Scope

EARLIEST, LATEST = -(2**63), 2**63 - 1
SPAN_GAP = 2 * SECOND  # stretches closer than this count as one
MAX_SPANS = 1_000


def in_scope(scope: Scope, keyframe: Keyframe, last_seen: int | None = None) -> bool:
    """Whether a keyframe, in view until `last_seen`, is at the scope's time and place.

    `scope` must have passed through `Memory.resolve`, which names the run of its point.
    """
    since, until = window(scope)
    if keyframe.stamp > until or (keyframe.stamp if last_seen is None else last_seen) < since:
        return False
    near, pose = scope.near, keyframe.viewpoint.pose
    if near is None:
        return True
    if pose is None or (pose.frame, pose.run) != (near.frame, near.run):
        return False
    return math.hypot(pose.position[0] - near.x, pose.position[1] - near.y) <= near.radius


def window(scope: Scope) -> tuple[int, int]:
    """The scope's first and last stamp, within what SQLite can hold."""
    since = EARLIEST if scope.since is None else scope.since
    until = LATEST if scope.until is None else scope.until
    if since > until:
        raise RoseError(f"since ({since / SECOND:.3f} s) is after until ({until / SECOND:.3f} s)")
    return min(max(since, EARLIEST), LATEST), min(max(until, EARLIEST), LATEST)


def resolve(db: sqlite3.Connection, scope: Scope) -> Scope:
    """Fills in the run of `scope.near`: the newest with poses in its frame, of the scope's robot if it names one."""
    near = scope.near
    if near is None:
        return scope
    if not (math.isfinite(near.x) and math.isfinite(near.y) and near.radius >= 0):
        raise RoseError(f"cannot search within {near.radius} m of ({near.x}, {near.y})")
    if near.run:
        return scope
    row = db.execute(
        "SELECT run FROM places CROSS JOIN clips USING (number) WHERE frame = ? AND ? IN ('', robot) "
        "ORDER BY places.number DESC LIMIT 1",
        (near.frame, scope.robot),
    ).fetchone()
    return replace(scope, near=replace(near, run=row[0])) if row else scope


def condition(db: sqlite3.Connection, scope: Scope) -> tuple[str, dict[str, Any]]:
    """An SQL condition on the table `clips`, and its named values."""
    since, until = window(scope)
    values: dict[str, Any] = {"since": since, "until": until, "camera": text(scope.camera), "robot": text(scope.robot)}
    terms = ["1"]
    if scope.since is not None or scope.until is not None:
        terms.append("held_until >= :since AND start <= :until")
    if scope.camera:
        terms.append(":camera IN (camera, source)")
    if scope.robot:
        terms.append("robot = :robot")
    if near := resolve(db, scope).near:
        values |= vars(near)
        # A clip's bounding box settles most cases; only those across the circle's edge have their keyframes read.
        terms.append(
            """number IN (SELECT number FROM places WHERE max_x >= :x - :radius AND min_x <= :x + :radius
                AND max_y >= :y - :radius AND min_y <= :y + :radius AND frame = :frame AND run = :run
                AND (max(:x - min_x, max_x - :x) * max(:x - min_x, max_x - :x)
                   + max(:y - min_y, max_y - :y) * max(:y - min_y, max_y - :y) < :radius * :radius
                  OR passes((SELECT keyframes FROM contents WHERE number = places.number),
                            :x, :y, :radius, :frame, :run)))"""
        )
    return " AND ".join(terms), values


def text(name: str) -> str:
    """A file's name need not be valid Unicode, but SQLite's text must."""
    return name.encode(errors="backslashreplace").decode()


def add_functions(db: sqlite3.Connection) -> None:
    db.create_function("passes", 6, _passes, deterministic=True)


def _passes(keyframes: bytes, x: float, y: float, radius: float, frame: str, run: str) -> bool:
    scope = Scope(near=Near(x, y, radius, frame, run))
    try:
        return any(in_scope(scope, keyframe) for keyframe in unpack_keyframes(keyframes))
    except (zlib.error, TypeError):  # damaged: let it through, to be reported where it is read
        return True


def spans(starts: NDArray[np.int64], ends: NDArray[np.int64], scope: Scope) -> list[tuple[int, int]]:
    """(n,) stamps of clips -> the stretches of the scope's time that they cover, in order.

    Past MAX_SPANS the shortest are left out: bridging their gaps would claim time that nobody watched.
    """
    if not len(starts):
        return []
    starts, ends = (np.sort(stamps).clip(*window(scope)) for stamps in (starts, ends))
    breaks = starts[1:] - ends[:-1] >= SPAN_GAP
    starts, ends = starts[np.r_[True, breaks]], ends[np.r_[breaks, True]]
    kept = np.sort(np.argsort(ends - starts, kind="stable")[-MAX_SPANS:])
    return list(zip(starts[kept].tolist(), ends[kept].tolist(), strict=True))
