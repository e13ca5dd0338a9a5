"""Whether a frame of TF is a camera's optical frame or its housing."""

from collections.abc import Mapping

from rose_ros.geometry.rigid import OPTICAL, Rigid, rotate
from rose_ros.geometry.tree import Link


def upwards(place: Rigid) -> tuple[float, float]:
    """How far the frame's y and z axes point upwards, from -1 to 1."""
    return rotate(place.inverse().orientation, (0.0, 0.0, 1.0))[1:]


def is_housing(name: str, place: Rigid, on_base: bool, fixed: Mapping[str, Link]) -> bool:
    """Images should name an optical frame, but simulators and simple drivers name the housing, whose z is up.

    `place` is on the base, or else in the world. An optical child among `fixed` tells, however the camera is mounted.
    """
    if any(parent == name and "optical" in child and _is_optical(link) for child, (parent, link) in fixed.items()):
        return True
    y, z = upwards(place)
    upside_down = on_base and z < -0.7 and rotate(place.orientation, (1.0, 0.0, 0.0))[0] > 0.7
    return "optical" not in name and (z > 0.7 or (name.endswith("link") and (min(y, z) > -0.5 or upside_down)))


def _is_optical(link: Rigid) -> bool:
    return abs(sum(a * b for a, b in zip(link.orientation, OPTICAL.orientation, strict=True))) > 0.99
