"""What every reader of recorded footage takes and gives."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from rose_ros.records import Frame
from rose_ros.settings import Settings
from rose_ros.wording import count, some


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


@dataclass(frozen=True)
class Account:
    """How one camera topic fared. The shares are of a few frames, spread over all of it."""

    camera: str
    form: str = ""  # its encoding or format
    size: tuple[int, int] | None = None  # of a frame that was decoded
    problem: str = ""  # why that frame could not be
    frames: int = 0
    rate: float = 0.0  # Hz, by the stamps
    missing: int = 0  # frames, going by the gaps in the stamps
    lead: int = 0  # of its stamps over their arrival, at the least delay
    clock: str = ""  # how its stamps are corrected
    pose_sources: tuple[tuple[str, str], ...] = ()  # "TF" or a topic, each with the frame of its poses
    placed: float = 0.0  # the share with a pose
    aimed: float = 0.0  # the share with the camera's own pose
    pose_problem: str = ""  # why the others lack that, and the cure
    calibrated: bool = False
    turns: int = 0  # that TF gives most frames
    depth_topic: str = ""
    measured: float = 0.0  # the share with depth
    depth_fault: str = ""  # why its images could not be used

    def describe(self, settings: Settings) -> str:
        turns = self.turns if (given := settings.turns(self.camera)) is None else given
        parts = [
            count(self.frames, "frame") + (f" at {self.rate:.3g} Hz" if self.rate else ""),
            "{}x{}".format(*self.size) if self.size else "",
            ", ".join(map(str.strip, self.form.removeprefix("video ").partition(" compressed")[0].split(";")[:2])),
            f"turned upright by {90 * turns} degrees" if turns else "",
        ]
        return ", ".join(filter(None, parts))

    @property
    def poses(self) -> str:
        return " and ".join(f"{source} in {frame}" for source, frame in self.pose_sources)

    @property
    def depth_problem(self) -> str:
        return unusable_depth(self.depth_topic, self.depth_fault)

    @property
    def why_no_depth(self) -> str:
        if not self.aimed:
            return "it needs the camera's own pose"
        if not self.calibrated:
            return "it needs the camera's CameraInfo"
        return self.depth_fault or "none of its images is within 0.1 s of a frame"


@dataclass(frozen=True)
class Skipped:
    """Image topics that there is an everyday reason to leave."""

    reasons: dict[str, str]  # by topic

    @property
    def lines(self) -> list[str]:
        topics: dict[str, list[str]] = {}
        for topic, reason in self.reasons.items():
            topics.setdefault(reason, []).append(topic)
        return [f"{reason}: {some(names)}" for reason, names in topics.items()]


Item = Taken | Remark | Account | Skipped


def unusable_depth(topic: str, fault: str) -> str:
    return fault and f"cannot use the depth on {topic}: {fault}"
