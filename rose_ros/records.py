"""The plain data that passes between stages. Every stamp is whole nanoseconds."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

SECOND = 1_000_000_000
CALENDAR = 10**9 * SECOND  # 2001; smaller stamps are undated: they count from the start of a video or a simulation

Image = NDArray[np.uint8]  # (height, width, 3), RGB
Floats = NDArray[np.float32]
Labels = NDArray[np.intp]
Arrays = dict[str, NDArray[Any]]
Box = tuple[int, int, int, int]  # x, y, width, height in pixels
Area = tuple[float, float, float, float]  # left, top, right, bottom as fractions of an image
Span = tuple[int, int]  # first and last stamp
Verdict = Literal["seen", "not_seen", "unknown"]
WHOLE: Area = (0.0, 0.0, 1.0, 1.0)


@dataclass(frozen=True)
class Pose:
    """A place in `frame`. Two poses compare only if `frame` and `run` both agree: `odom` starts anew at each boot."""

    frame: str
    run: str
    position: tuple[float, float, float]
    orientation: tuple[float, float, float, float]  # x, y, z, w

    @property
    def yaw(self) -> float:
        """In radians. Only for a level pose, such as a goal."""
        return 2 * math.atan2(*self.orientation[2:])


@dataclass(frozen=True)
class Position:
    """Where an object is. It compares with poses as they do with each other."""

    frame: str
    run: str
    point: tuple[float, float, float]
    error_m: float  # how far off it may well be, given that the poses are right


@dataclass(frozen=True)
class Viewpoint:
    """Where a frame was taken from, as far as that is known."""

    camera: Pose | None = None  # the optical frame: z ahead, x right, y down
    base: Pose | None = None
    intrinsics: tuple[float, float, float, float] | None = None  # fx, fy, cx, cy as fractions of width and height
    depth: bytes = b""  # a coarse grid over the frame: see geometry/depth.py
    distortion: tuple[float, ...] = ()  # see geometry/distortion.py
    # Quarter turns clockwise that bring the frame upright. All of the above is of the frame as it came, while its
    # features, its picture and every Area in it are upright.
    turns: int = 0

    @property
    def pose(self) -> Pose | None:
        return self.camera or self.base


@dataclass(frozen=True)
class Frame:
    """One camera frame. Most are never looked at, so pixels and pose are worked out only on demand."""

    stamp: int
    decode: Callable[[], Image]  # raises RoseError
    locate: Callable[[], Viewpoint] = Viewpoint
    shown: float = 0.0  # when a live camera took it, by `time.monotonic`
    jumped: bool = False  # the camera's clock was set just before it, whether or not `stamp` shows that


@dataclass(frozen=True)
class Photo:
    """One view of an object."""

    image: Image
    alpha: NDArray[np.uint8] | None = None  # (height, width); 0 is not the object


@dataclass(frozen=True)
class Detection:
    """What a watch confirmed in a live keyframe."""

    query: str  # the digest of the object's features
    area: Area
    odds: float  # log odds
    score: float  # of its spot
    contrast: float


@dataclass(frozen=True)
class Keyframe:
    """What is kept of a frame that was described."""

    stamp: int
    size: tuple[int, int]  # width and height in the source
    viewpoint: Viewpoint = Viewpoint()
    picture: bytes = b""  # empty when pictures are off
    detections: tuple[Detection, ...] = ()
    # Only where it has a picture and went through the network in full: what the view is recognised by later, and the
    # setting that it was zoomed with.
    thumbnail: bytes = b""
    detail: float = 0.0


@dataclass(frozen=True)
class Clip:
    """A stretch of one camera's stream."""

    id: str
    source: str  # the topic, file or bag
    start: int
    end: int
    held_until: int  # at least `end`: a parked camera went on showing the last keyframe until then
    camera: str = ""  # the topic, live or in a bag; empty for a video
    robot: str = ""
    origin: int = 0  # the source's first stamp
    open: bool = False  # still being recorded


@dataclass(frozen=True)
class Recording:
    """A clip with all that is stored for it."""

    clip: Clip
    keyframes: list[Keyframe]
    arrays: Arrays  # the clip model's arrays, and the places of its atoms
    holes: list[Span] = field(default_factory=list)  # between these stamps, keyframes were dropped under load
    aliases: list[str] = field(default_factory=list)  # other paths under which its file was indexed


@dataclass(frozen=True)
class Identity:
    """What a memory was made with. Errors from different identities do not compare."""

    preset: str
    model: str
    fingerprint: str


@dataclass(frozen=True)
class Near:
    """Within `radius` metres of a point on the floor."""

    x: float
    y: float
    radius: float
    frame: str = "map"
    run: str = ""  # empty: of the runs with poses in `frame` that the rest of the scope takes in, the latest
    of_object: bool = False  # in a search: the object was there, in place of the camera


@dataclass(frozen=True)
class Scope:
    """Which clips a request is about. None and empty mean no restriction."""

    since: int | None = None
    until: int | None = None
    camera: str = ""  # a clip's camera, or its source's path or file name
    robot: str = ""
    near: Near | None = None


EVERYTHING = Scope()


@dataclass(frozen=True)
class Sighting:
    """The moment and place at which a clip looks most like the object."""

    stamp: int
    last_seen: int  # the view stayed the same until then
    box: Box  # in the source's pixels
    size: tuple[int, int]  # width and height of the source's frame
    pose: Pose | None = None
    goal: Pose | None = None  # on the floor, facing the object: near it, or without a position where the base stood
    picture: bytes = b""  # a JPEG of the whole frame, upright and possibly scaled down; empty when none is kept
    position: Position | None = None  # of the object
    turns: int = 0  # quarter turns clockwise from the source's frame to the picture

    @property
    def upright(self) -> tuple[tuple[int, int], Box]:
        """`size` and `box` turned as the picture is, to draw on it or cut from it."""
        (width, height), (x, y, across, down) = self.size, self.box
        for _ in range(self.turns % 4):
            width, height, x, y, across, down = height, width, height - y - down, x, down, across
        return (width, height), (x, y, across, down)


@dataclass(frozen=True)
class Match:
    """One clip's part of an answer."""

    clip: Clip
    error: float
    confidence: float = 0.0
    seen: bool = False
    checked: bool = False  # it got a second look; without one it is never `seen`
    sighting: Sighting | None = None

    @property
    def id(self) -> str:
        """Points back at the sighting, to teach or reject it. Empty without one."""
        if not (seen := self.sighting):
            return ""
        return f"{self.clip.id}@{(seen.stamp - self.clip.start) * 1000 // SECOND}:{','.join(map(str, seen.box))}"


@dataclass(frozen=True)
class Example:
    """One view of a taught object, or one look-alike that is not it."""

    rejected: bool
    match_id: str  # empty for a photo
    taught: int | None  # when; None if that was not noted
    picture: bytes  # a JPEG
    sketch: bool  # the picture is only the colours that the features hold, since no pixels are kept


@dataclass(frozen=True)
class Place:
    """All the sightings of an object at one position."""

    position: Position
    first_seen: int
    last_seen: int
    goal: Pose | None = None
    gone_since: int | None = None  # from then on the robot had a clear view of the place, and it was empty


@dataclass(frozen=True)
class Progress:
    """Of a search that is under way."""

    stage: Literal["loading", "searching", "following"]  # the last: going through later footage for what was found
    looks: int
    confidence: float  # the highest so far


@dataclass(frozen=True)
class Answer:
    """Matches, best first, and the verdict."""

    verdict: Verdict
    message: str  # the verdict, then its cause and any notes, set apart by semicolons
    matches: list[Match] = field(default_factory=list)
    searched: list[Span] = field(default_factory=list)  # the stretches of time that the answer covers
    places: list[Place] = field(default_factory=list)  # those that are not gone first, then the latest

    @property
    def seen(self) -> bool:
        return self.verdict == "seen"
