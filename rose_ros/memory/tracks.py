"""When and where a clip's keyframes were taken. Filters by place need that of many clips, so it is kept once read."""

import json
import math
import zlib

import numpy as np
from numpy.typing import NDArray

from rose_ros.memory.packing import FORMAT_1
from rose_ros.records import Near

KEPT = 200_000  # clips, of about 0.7 KB each
STEP = np.dtype([("stamp", np.int64), ("x", np.float64), ("y", np.float64)])

_kept: dict[tuple[int, int, str, str], NDArray[np.void]] = {}


def track(number: int, checksum: int, keyframes: bytes, frame: str, run: str) -> NDArray[np.void]:
    """(keyframes,) of STEP, from a row of `contents`. NaN without a pose in that frame and run.

    Empty if they are damaged, which is reported where the clip is read.
    """
    if (found := _kept.get(key := (number, checksum, frame, run))) is None:
        if len(_kept) >= KEPT:
            clear()
        found = _kept[key] = np.array(_steps(keyframes, [frame, run]), STEP)
    return found


def is_near(steps: NDArray[np.void], near: Near) -> NDArray[np.bool_]:
    within: NDArray[np.bool_] = np.hypot(steps["x"] - near.x, steps["y"] - near.y) <= near.radius
    return within


def clear() -> None:
    _kept.clear()


def _steps(packed: bytes, world: list[str]) -> list[tuple[int, float, float]]:
    """Several times faster than `unpack_keyframes`, since it builds no records and decodes no depth."""
    try:
        records = json.loads(zlib.decompress(packed))
    except (zlib.error, TypeError):
        return []
    steps = []
    for record in records:
        known = record if isinstance(record, dict) else dict(zip(FORMAT_1, record, strict=True))
        pose = known.get("camera") or known.get("base")
        x, y, *_ = pose[2] if pose and pose[:2] == world else (math.nan, math.nan)
        steps.append((known["stamp"], x, y))
    return steps
