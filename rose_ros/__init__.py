"""A robot's visual memory. `Rose` is the way in from Python."""

from importlib import import_module
from typing import Any

# Loaded on first use, so that importing rose_ros.msg or rose_ros.srv needs nothing but ROS.
_HOMES = {"Rose": "api", "RoseError": "errors", "Settings": "settings"}
_HOMES |= dict.fromkeys(
    ("Answer", "Clip", "Match", "Near", "Photo", "Place", "Pose", "Position", "Scope", "Sighting"), "records"
)
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
