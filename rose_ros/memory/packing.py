"""Arrays and keyframes as bytes. Nothing here can run code on loading."""

import base64
import json
import math
import zlib
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from rose_ros.errors import RoseError
from rose_ros.records import Arrays, Detection, Keyframe, Pose, Viewpoint

ALIGNMENT = 8  # bytes; NumPy is slow on values that straddle their own size
FORMAT_1 = "stamp", "size", "camera", "base", "intrinsics"  # its keyframes are lists of these


def checksum(*parts: bytes | memoryview) -> int:
    total = 0
    for part in parts:
        total = zlib.crc32(part, total)
    return total


def pack_arrays(arrays: Arrays) -> bytes:
    """A line of JSON with each array's name, type and shape, then their values."""
    for name, array in arrays.items():
        if array.dtype.kind not in "biuf":
            raise RoseError(f"array {name!r} holds {array.dtype}; only numbers can be stored")
    header = _json([(name, array.dtype.str, array.shape) for name, array in arrays.items()]) + b"\n"
    pieces = [header, *(array.tobytes() for array in arrays.values())]
    return b"".join(piece.ljust(_aligned(len(piece)), b"\0") for piece in pieces)


def unpack_arrays(data: bytes) -> Arrays:
    """The arrays are read-only views of `data`."""
    end = data.index(b"\n") + 1
    arrays: Arrays = {}
    for name, dtype, shape in json.loads(data[:end]):
        start = _aligned(end)
        arrays[name] = np.frombuffer(data, dtype, math.prod(shape), start).reshape(shape)
        end = start + arrays[name].nbytes
    return arrays


def pack_keyframes(keyframes: Sequence[Keyframe]) -> bytes:
    """Everything but the pictures, as deflated JSON. What is not known is left out."""
    records = []
    for key in keyframes:
        view = key.viewpoint
        known = {"camera": _flat(view.camera), "base": _flat(view.base), "intrinsics": view.intrinsics}
        known |= {"depth": base64.b64encode(view.depth).decode(), "detections": list(map(vars, key.detections))}
        known |= {"distortion": view.distortion, "turns": view.turns}
        known |= {"thumbnail": base64.b64encode(key.thumbnail).decode(), "detail": key.detail}
        records.append({"stamp": key.stamp, "size": key.size} | {name: one for name, one in known.items() if one})
    return zlib.compress(_json(records))


def unpack_keyframes(data: bytes) -> list[Keyframe]:
    records = json.loads(zlib.decompress(data))
    return [_keyframe(one if isinstance(one, dict) else dict(zip(FORMAT_1, one, strict=True))) for one in records]


def pack_pictures(pictures: Sequence[bytes]) -> bytes:
    """Their lengths, then the pictures. One row each would waste a seventh of the pages that they take."""
    return np.array([len(picture) for picture in pictures], "<u4").tobytes() + b"".join(pictures)


def unpack_pictures(data: bytes, count: int) -> list[bytes]:
    ends = np.cumsum([4 * count, *np.frombuffer(data, "<u4", count).tolist()]).tolist()
    return [data[start:end] for start, end in pairwise(ends)]


def _aligned(size: int) -> int:
    return size + -size % ALIGNMENT


def _json(value: Any) -> bytes:
    return json.dumps(value, separators=(",", ":"), default=np.generic.item).encode()


def _keyframe(record: dict[str, Any]) -> Keyframe:
    intrinsics, depth = record.get("intrinsics"), base64.b64decode(record.get("depth", ""))
    camera, base, distortion = _pose(record.get("camera")), _pose(record.get("base")), record.get("distortion", ())
    view = Viewpoint(camera, base, intrinsics and tuple(intrinsics), depth, tuple(distortion), record.get("turns", 0))
    detections = tuple(Detection(**one | {"area": tuple(one["area"])}) for one in record.get("detections", ()))
    thumbnail, detail = base64.b64decode(record.get("thumbnail", "")), record.get("detail", 0.0)
    return Keyframe(record["stamp"], tuple(record["size"]), view, b"", detections, thumbnail, detail)


def _flat(pose: Pose | None) -> Any:
    return pose and (pose.frame, pose.run, pose.position, pose.orientation)


def _pose(row: Any) -> Pose | None:
    return Pose(row[0], row[1], tuple(row[2]), tuple(row[3])) if row else None
