"""What a front end does: frames to region features, photos to a query, and a query to its verifier."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Protocol

import numpy as np
from numpy.typing import NDArray

from rose_ros.models.protocol import ClipModel
from rose_ros.pictures import Picture
from rose_ros.pixels import resize_mask, size_of
from rose_ros.records import WHOLE, Area, Arrays, Floats, Image, Labels, Photo

if TYPE_CHECKING:
    from rose_ros.recording.atom_map import AtomMap

WINDOW_CELLS = 8  # across the grid of a zoomed window
REJECTED = "rejected/"  # a look-alike's arrays lie among a query's templates, named rejected/MATCH_ID/NAME

Flags = NDArray[np.bool_]


@dataclass(frozen=True)
class Regions:
    """The features of one window: a whole frame, or a zoomed part of it."""

    rows: Floats  # (n, d), unit length
    layout: Labels  # (h, w): a grid over the window, with the row that describes each cell
    area: Area = WHOLE
    reused: bool = False  # its rows are the atoms of an earlier keyframe

    def means(self, values: Floats) -> Floats:
        """A map of any size over the window -> (n,) its mean within each region."""
        cells, count = self.layout.ravel(), len(self.rows)
        sums = np.bincount(cells, resize_mask(values, *size_of(self.layout)).ravel(), count)
        return np.asarray(sums / np.bincount(cells, minlength=count).clip(1), np.float32)


class Monochrome(Protocol):
    """Tells, for each keyframe, whether it has no colour."""

    def in_clip(self, model: ClipModel, arrays: Arrays) -> Flags: ...

    def in_map(self, atom_map: "AtomMap") -> Flags: ...


@dataclass(frozen=True)
class Colourless:
    """Stands in for a query's parts wherever the object's photos or the footage have no colour."""

    parts: Floats  # (p, d), with zeros for colour
    gain: float
    offset: float
    only: Monochrome | None  # the keyframes that it is for; None for all, since the photos have no colour

    def rescaled(self, products: Floats) -> Floats:
        """Products of atoms with these parts, on the scale of those with the query's own, so that the two compare."""
        return np.asarray(self.gain * products + self.offset, np.float32)


@dataclass(frozen=True)
class Query:
    """The features of one object. A clip's error is the weighted mean of its errors on the parts."""

    parts: Floats  # (p, d), unit length
    weights: Floats  # (p,), summing to 1
    templates: Arrays = field(default_factory=dict)  # for the front end's own verifier, under names that it gives
    colourless: Colourless | None = None  # never stored: see `FrontEnd.prepare`

    @property
    def digest(self) -> str:
        """Changes with a rejection too, which may overturn what a watch confirmed."""
        return hashlib.sha256(self.parts.tobytes() + "".join(self.rejected).encode()).hexdigest()[:16]

    @property
    def rejected(self) -> list[str]:
        """The IDs of the matches that a user has said are not the object."""
        return sorted(rejected_in(self.templates))

    def respond(self, atoms: Floats) -> Floats:
        """(k, d) atoms of one clip -> (k, p) how well each answers each part."""
        return atoms @ self.parts.T

    def to_arrays(self) -> Arrays:
        return {"parts": self.parts, "weights": self.weights, **self.templates}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "Query":
        templates = dict(arrays)
        return cls(templates.pop("parts"), templates.pop("weights"), templates)


def rejected_in(arrays: Arrays) -> dict[str, Query]:
    """The look-alikes among a taught object's arrays, by their matches' IDs."""
    found: dict[str, Arrays] = defaultdict(dict)
    for name, array in arrays.items():
        if name.startswith(REJECTED):
            key, _, own = name.removeprefix(REJECTED).partition("/")
            found[key][own] = array
    return {key: Query.from_arrays(fields) for key, fields in found.items()}


@dataclass(frozen=True)
class Look:
    """What is known of one spot so far. Each step of a verifier gives the next."""

    area: Area
    odds: float  # log odds that it shows the object
    promising: bool  # another step could confirm it
    steps: int = 0
    final: bool = False  # it has had every step, and only then can it confirm the object
    measures: dict[str, float] = field(default_factory=dict)  # what `odds` was made from
    expected: bool = False  # geometry points here; the measures are of the spot where the object was first seen


class Verifier(Protocol):
    """Looks for one object. What it says of a spot depends on no other clip."""

    spent: int  # patches that it has sent through the network
    doubt: str  # why what it has looked at forbids "not seen", or empty
    detectors: Query  # what spots are scored with

    def least_score(self, zoomed: bool) -> float:
        """Below this, no spot is worth a look."""

    def begin(self, area: Area, score: float, contrast: float, zoomed: bool) -> Look:
        """From the atoms alone: a spot's score, its excess over the usual in its keyframe, and if that has windows."""

    def step(self, picture: Picture, look: Look) -> Look: ...


class Describer(Protocol):
    """Enough to rank clips."""

    @property
    def fingerprint(self) -> str:
        """Names the weights and the preprocessing, but not the runtime or its precision."""

    def describe(self, images: Sequence[Image]) -> list[Regions]:
        """Whole frames, of at most 255 rows each."""

    def query(self, views: Sequence[Photo]) -> Query: ...


class FrontEnd(Describer, Protocol):
    def objectness(self, whole: Regions) -> Floats:
        """(n,): the chance that each region is a small object. All zero for features that do not zoom."""

    def zoom(self, image: Image, areas: Sequence[Area]) -> list[Regions]:
        """Windows of one frame, in the same space as whole frames."""

    def join(self, known: Query, new: Query) -> Query:
        """One object, with the views of both."""

    def prepare(self, query: Query) -> Query:
        """The same, with what ranking needs beyond the arrays that are stored of it."""

    def verifier(self, query: Query) -> Verifier | None:
        """None for features that can only rank."""
