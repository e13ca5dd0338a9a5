"""What the doctor says."""

from dataclasses import dataclass, field
from typing import Literal

from rose_ros.records import Frame


@dataclass(frozen=True)
class Finding:
    """`warn`: recording works, but some of an answer will be missing or poorer. `fail`: it does not."""

    level: Literal["ok", "warn", "fail"]
    about: str  # a camera's topic, a bag, or "this machine"
    check: str
    text: str
    cure: str = ""  # never empty unless it is ok


@dataclass
class Examination:
    findings: list[Finding] = field(default_factory=list)
    cameras: int = 0  # that work, and would be recorded at one time
    sample: Frame | None = None  # to time the network on


def split_cure(problem: str, otherwise: str) -> tuple[str, str]:
    """Messages for users put their cure after the last semicolon."""
    text, _, cure = problem.rpartition("; ")
    return (text, cure) if text else (problem, otherwise)
