"""What a front end does: frames to region features, photos to a query."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Protocol

from rose_ros.records import Arrays, Floats, Image, Labels, Photo


@dataclass(frozen=True)
class Regions:
    """The features of one frame."""

    rows: Floats  # (n, d), unit length
    layout: Labels  # (h, w): a grid over the frame, with the row that describes each cell


@dataclass(frozen=True)
class Query:
    """The features of one object. A clip's error is the weighted mean of its errors on the parts."""

    parts: Floats  # (p, d), unit length
    weights: Floats  # (p,), summing to 1
    detail: Arrays = field(default_factory=dict)  # what the second look needs; empty where there is none

    def to_arrays(self) -> Arrays:
        return {"parts": self.parts, "weights": self.weights, **self.detail}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "Query":
        detail = dict(arrays)
        return cls(detail.pop("parts"), detail.pop("weights"), detail)


class FrontEnd(Protocol):
    @property
    def fingerprint(self) -> str:
        """Names the weights and the preprocessing, but not the runtime or its precision."""

    def describe(self, images: Sequence[Image]) -> list[Regions]: ...

    def query(self, views: Sequence[Photo]) -> Query: ...
