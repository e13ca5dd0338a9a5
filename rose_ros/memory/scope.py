"""What a Scope means: for one keyframe in Python, and for clips in SQL."""

import math
import sqlite3
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from rose_ros.errors import RoseError
from rose_ros.memory import tracks
from rose_ros.records import CALENDAR, SECOND, Clip, Keyframe, Near, Scope

EARLIEST, LATEST = -(2**63), 2**63 - 1
# A file goes by its path, by the end of that, and by that with a bag's topic, as `rose clips` prints it.
NAMED = """(source = :camera OR source != camera AND (substr(source, -length(:camera) - 1) = '/' || :camera
    OR instr(:camera, ' ') AND substr(source || ' ' || camera, -length(:camera) - 1) = '/' || :camera))"""
BOXED = """frame = :frame AND run = :run
    AND max_x >= :x - :radius AND min_x <= :x + :radius AND max_y >= :y - :radius AND min_y <= :y + :radius"""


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


def covers(scope: Scope, clip: Clip, keyframes: Sequence[Keyframe]) -> bool:
    """As `condition`, for a live camera's clip that may not be stored yet."""
    since, until = window(scope)
    named = scope.camera in ("", clip.camera) and scope.robot in ("", clip.robot)
    near = not scope.near or any(in_scope(Scope(near=scope.near), keyframe) for keyframe in keyframes)
    return named and near and clip.held_until >= since and clip.start <= until


def window(scope: Scope) -> tuple[int, int]:
    """The scope's first and last stamp, within what SQLite can hold. No undated stamp is before a date."""
    dated = scope.until is not None and scope.until >= CALENDAR
    since = scope.since if scope.since is not None else CALENDAR if dated else EARLIEST
    until = LATEST if scope.until is None else scope.until
    if since > until:
        raise RoseError(f"since ({since / SECOND:.3f} s) is after until ({until / SECOND:.3f} s)")
    return min(max(since, EARLIEST), LATEST), min(max(until, EARLIEST), LATEST)


def resolve(db: sqlite3.Connection, scope: Scope) -> Scope:
    """Fills in the run of `scope.near`: the latest with poses in its frame, within the rest of the scope."""
    near = scope.near
    if near is None:
        return scope
    if not (math.isfinite(near.x) and math.isfinite(near.y) and near.radius >= 0):
        raise RoseError(f"cannot search within {near.radius} m of ({near.x}, {near.y})")
    if near.run:
        return scope
    where, values = condition(db, replace(scope, near=None))
    row = db.execute(
        f"SELECT run FROM clips CROSS JOIN places USING (number) WHERE frame = :frame AND {where} "
        "ORDER BY held_until DESC, start DESC, number DESC LIMIT 1",
        values | {"frame": near.frame},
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
        aliased = f"SELECT 1 FROM aliases WHERE number = clips.number AND {NAMED}"
        terms.append(f"(camera = :camera OR {NAMED} OR EXISTS ({aliased}))")
    if scope.robot:
        terms.append("robot = :robot")
    if near := resolve(db, scope).near:
        values |= vars(near)
        # A clip's bounding box settles most cases; only those across the circle's edge have their keyframes read.
        terms.append(
            f"""EXISTS (SELECT 1 FROM places WHERE number = clips.number AND {BOXED}
                AND (max(:x - min_x, max_x - :x) * max(:x - min_x, max_x - :x)
                   + max(:y - min_y, max_y - :y) * max(:y - min_y, max_y - :y) < :radius * :radius
                  OR ifnull((SELECT passes(number, checksum, keyframes, :x, :y, :radius, :frame, :run)
                             FROM contents WHERE number = places.number), 1)))"""
        )
    return " AND ".join(terms), values


def around(
    db: sqlite3.Connection, scope: Scope, near: Near, after: int | None, limit: int, newest_first: bool
) -> list[int]:
    """By bounding boxes alone, and along the index of time, so that it takes no longer in a large memory."""
    where, values = condition(db, replace(scope, near=None))
    query = (
        f"SELECT number FROM clips CROSS JOIN places USING (number) WHERE {where} AND {BOXED} AND held_until > :after "
        f"ORDER BY held_until {'DESC' if newest_first else 'ASC'} LIMIT :limit"
    )
    values |= vars(near) | {"after": EARLIEST if after is None else after, "limit": limit}
    return [number for (number,) in db.execute(query, values)]


def text(name: str) -> str:
    """A file's name need not be valid Unicode, but SQLite's text must."""
    return name.encode(errors="backslashreplace").decode()


def add_functions(db: sqlite3.Connection) -> None:
    db.create_function("passes", 8, _passes, deterministic=True)


def _passes(number: int, checksum: int, packed: bytes, x: float, y: float, radius: float, frame: str, run: str) -> bool:
    steps = tracks.track(number, checksum, packed, frame, run)
    return not len(steps) or bool(tracks.is_near(steps, Near(x, y, radius)).any())
