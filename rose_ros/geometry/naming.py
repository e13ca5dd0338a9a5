"""Which frames of TF are meant, where an image's frame_id or `base_frame` is not among them."""

import re
from collections.abc import Collection

WORLD_FRAMES = ("map", "odom", "world", "earth")
USUAL_BASES = ("base_link", "base_footprint")  # REP 105 and REP 120
CAMERA_ENDINGS = ("_optical_frame", "_optical", "_link_optical", "_optical_link", "_link")  # the best first


def is_world(frame: str) -> bool:
    return frame.rpartition("/")[2].startswith(WORLD_FRAMES)


def bases(name: str, frames: Collection[str], clues: Collection[str]) -> list[str]:
    """The frames that may be the base `name`, with a prefix or under the other usual name.

    A robot's prefix is one that a clue (the camera's topic or frame) has too.
    """
    names = (name, *(USUAL_BASES if name in USUAL_BASES else ()))
    found = [
        (rank, frame, frame[: -len(one)].strip("/_:"))
        for rank, one in enumerate(names)
        for frame in frames
        if re.fullmatch(f"(.+[/_:])?{re.escape(one)}", frame)
    ]
    own = [each for each in found if each[2] and any(_has_prefix(clue, each[2]) for clue in clues)]
    found = own or [each for each in found if not each[2]] or found
    best = {prefix: frame for _, frame, prefix in sorted(found, reverse=True)}  # one for each robot
    return sorted(best.values())


def cameras(name: str, frames: Collection[str]) -> list[str]:
    """The frames that may be the camera `name`: with or without a prefix, or with one of the usual endings.

    Gazebo names a sensor as model/link/sensor, of which TF has only the link.
    """
    parts = re.split("/|::", name) if name else []
    wanted = [*parts[-1:], *(parts[-1] + ending for ending in CAMERA_ENDINGS if parts), *parts[1:-1][-1:]]
    for one in wanted:
        if one.startswith("base") or is_world(one):  # a sensor on such a link may look any way
            continue
        found = [frame for frame in frames if frame.rpartition("/")[2] == one]
        own = [frame for frame in found if "/" in frame and _has_prefix(name, frame.rpartition("/")[0])]
        # Under two prefixes, one name is two robots' cameras.
        if found := own or [frame for frame in found if "/" not in frame or len(parts) == 1]:
            return sorted(found)
    return []


def _has_prefix(name: str, prefix: str) -> bool:
    return bool(re.search(f"(^|/){re.escape(prefix)}[/_:]", name))
