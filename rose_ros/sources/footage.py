"""What every reader of recorded footage takes and gives."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from rose_ros.records import Frame


@dataclass(frozen=True)
class Source:
    """One recording. `path` is the file or folder that names it; `files` are its parts, in order."""

    kind: Literal["bag", "video", "images"]
    path: Path
    files: tuple[Path, ...]
    stamps: tuple[int, ...] = ()  # of images that are dated
    note: str = ""  # for the user


@dataclass(frozen=True)
class Taken:
    """A frame as a reader yields it."""

    frame: Frame
    done: float  # the share of the source that has been read
    camera: str = ""  # the topic, in a bag


@dataclass(frozen=True)
class Remark:
    """Something to tell the user. `lost`: footage that was asked for could not be read."""

    text: str
    lost: bool = False
