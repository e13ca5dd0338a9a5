"""Every setting, declared once. ROS parameters, command options and the docs' table are made from this."""

import difflib
import re
from collections.abc import Collection
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from rose_ros.errors import RoseError

PRESETS = ("default", "paper")
MODELS = ("dictionary", "subspace", "sparse-ae", "ksparse-ae", "kmedoids", "smrs", "exhaustive")
NO_SLIPS = ("mode", "robots")  # close to a setting's name, but usual in the launch files that include ours

# Who reads a setting. "record" is the recorder node and `rose index`; "live" is the recorder node alone.
ALL = ("record", "search")
RECORD = ("record",)
LIVE = ("live",)
SEARCH = ("search",)


def setting(
    default: Any,
    users: tuple[str, ...],
    about: str,
    *,
    span: tuple[float, float] | None = None,
    choices: tuple[str, ...] = (),
) -> Any:
    return field(default=default, metadata={"users": users, "about": about, "span": span, "choices": choices})


@dataclass(frozen=True)
class Settings:
    """Checked on creation."""

    memory: str = setting("~/.ros/rose", ALL, "The memory's folder.")
    preset: str = setting(
        "", RECORD, "Features to record with. Empty: the memory's own, or `default`.", choices=("", *PRESETS)
    )
    model: str = setting("", RECORD, "Clip model. Empty: the memory's own, or `dictionary`.", choices=("", *MODELS))
    edge_model: str = setting("", RECORD, "OpenCV's structured-edge model, for the `paper` preset. Empty: gradients.")
    weights: str = setting("", ALL, "A folder written by `rose weights`. Empty: the cache, filled on first use.")
    threads: int = setting(1, ALL, "Threads for the network, OpenCV, BLAS and FAISS.", span=(1, 256))
    device: str = setting("auto", ALL, "Where the network runs.", choices=("auto", "cpu", "cuda"))

    cameras: tuple[str, ...] = setting((), LIVE, "Image topics: raw, compressed or video.")
    rotation: str = setting(
        "", RECORD, "Degrees clockwise that turn frames upright: `90`, or `/left/image=90,/up/image=0`. Empty: by TF."
    )
    clip_seconds: float = setting(30.0, RECORD, "The longest clip, in seconds.", span=(1.0, 300.0))
    detail: float = setting(
        1.0,
        RECORD,
        "CPU and bytes to spend on zooming in, to find small objects. 0: whole frames only.",
        span=(0.0, 4.0),
    )
    pictures: bool = setting(True, RECORD, "Keep a small picture of each keyframe. Off: no pixels reach the disk.")
    robot: str = setting("", RECORD, "This robot's name, kept with each clip. Empty: the host name.")
    map_frame: str = setting(
        "map", RECORD, "The frame for poses. Where TF does not reach it, the root of the camera's tree."
    )
    map_name: str = setting("", ALL, "Names a saved map. Poses in `map_frame` then compare across restarts and robots.")
    base_frame: str = setting("base_link", RECORD, "The robot's base, for navigation goals.")
    pose_topic: str = setting("", RECORD, "A pose or odometry topic to use in place of TF.")
    depth: bool = setting(True, RECORD, "Read a camera's depth topic where it has one, for objects' positions.")
    depth_topic: str = setting(
        "", RECORD, "Depth topics, set apart by commas; each camera takes the nearest in name. Empty: the usual names."
    )

    budget_mb: float | None = setting(
        None, RECORD, "The most that the memory's files may take, in MB. Not set: its own, or 2000.", span=(1.0, 1e9)
    )
    max_age_days: float = setting(0.0, RECORD, "Clips recorded longer ago are deleted. 0: no limit.", span=(0.0, 1e5))
    min_free_mb: float | None = setting(
        None, RECORD, "Free disk to leave for others, in MB. Not set: the memory's own, or 200.", span=(0.0, 1e9)
    )

    min_confidence: float = setting(
        0.7,
        (*SEARCH, *LIVE),
        "The confidence from which a match is seen. Higher: fewer false alarms, more misses.",
        span=(0.01, 0.99),
    )

    standoff: float = setting(
        0.7, (*SEARCH, *LIVE), "How far a goal is from the object's edge, in metres.", span=(0.1, 10.0)
    )

    def __post_init__(self) -> None:
        if not self.memory.strip():  # an unset shell variable would mean the working folder
            raise RoseError("memory is empty; give the memory's folder")
        for entry in fields(self):
            value, span, choices = getattr(self, entry.name), entry.metadata["span"], entry.metadata["choices"]
            if span and value is not None and not span[0] <= value <= span[1]:
                raise RoseError(f"{entry.name} is {value}; it must be from {span[0]:g} to {span[1]:g}")
            if choices and value not in choices:
                raise RoseError(f"{entry.name} is {value!r}; choose from {', '.join(filter(None, choices))}")
        self.turns("")

    def turns(self, camera: str) -> int | None:
        """The quarter turns that `rotation` gives a topic, or with "" a video. None where it gives none."""
        given = {}
        for part in filter(str.strip, self.rotation.split(",")):
            topic, _, degrees = (text.strip() for text in part.rpartition("="))
            if not re.fullmatch(r"[-+]?(0|90|180|270)", degrees):
                raise RoseError(f"rotation is {self.rotation!r}; give 0, 90, 180 or 270, or TOPIC=DEGREES for each")
            given[topic.strip("/")] = int(degrees) // 90 % 4
        nearest = max((name for name in given if f"{camera}/".startswith(f"/{name}/")), key=len, default="")
        return given.get(nearest)

    @property
    def folder(self) -> Path:
        return Path(self.memory).expanduser()


def refuse_misspelt(names: Collection[str], excused: Collection[str] = ()) -> None:
    """For where unknown names must be let through, since they may be meant for others: a node's parameters, and a
    launch file's arguments. One that is close to a setting's name is a slip, unless that setting is `excused`."""
    known = [entry.name for entry in fields(Settings)]
    for name in sorted(set(names) - set(known)):
        word = name.lower().replace("-", "_")
        without_unit = [one for one in known if "_" in word and one.startswith(f"{word}_")]
        for meant in without_unit or difflib.get_close_matches(word, known, n=1, cutoff=0.8):
            if meant not in excused and name not in NO_SLIPS:
                raise RoseError(f"there is no setting {name!r}; it is called {meant!r}")
