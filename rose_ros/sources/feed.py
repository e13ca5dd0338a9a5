"""One camera's messages in, its frames out: on the right clock, with their poses and depth. For bags and live alike."""

import time
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from rose_ros.geometry import Locator, nanoseconds
from rose_ros.geometry.clock import CameraClock
from rose_ros.geometry.locator import Fix
from rose_ros.records import SECOND, Frame, Image, Viewpoint
from rose_ros.sources import images, schemas
from rose_ros.sources.depth import Pairing

if TYPE_CHECKING:
    from rose_ros.sources.packets import Decoder

MOST_HELD = 256  # messages

Decode = Callable[[], Image]
Origin = tuple[str, int, int]  # of a message: its frame_id, time of arrival and order


class Feed:
    """`say` is told each matter once. Frames may come out later than their messages went in, so call `flush`."""

    def __init__(
        self,
        topic: str,
        locator: Locator,
        say: Callable[[str], object],
        decode: Callable[[Any], Image] = images.decode,
        threads: int = 1,
    ) -> None:
        self.topic, self.locator = topic, locator
        self.clock = CameraClock(locator.pose_leads)
        self.pairing: Pairing | None = None
        self.zero_is_time = False  # as in a simulation's first frame; else it is a stamp that was not set
        self.messages = 0
        self.form = ""  # the last message's encoding or format
        self.fix = Fix(Viewpoint())  # of the last frame that was located
        self._say, self._decode, self._threads = say, decode, threads
        self._said: set[str] = set()
        self._infrared = False
        self._decoder: Decoder[Origin] | None = None
        self._held: list[Callable[[], Frame | None]] = []  # until the clock is judged
        self._shift = self.clock.shift  # of the last frame

    @property
    def awaits_keyframe(self) -> bool:
        return self._decoder is not None and not self._decoder.started

    @property
    def pose_frame(self) -> str:
        return pose.frame if (pose := self.fix.viewpoint.pose) else ""

    @property
    def pose_problem(self) -> str:
        return self.fix.problem

    def add(self, msg: Any, arrival: int, order: int = 0) -> list[Frame]:
        """A message of one of `schemas.IMAGE_TYPES`. Raises RoseError if it lacks a field."""
        with schemas.checking():
            msg = schemas.standard(msg)
            self.messages, self.form = self.messages + 1, images.label(msg)
            stamp, origin = nanoseconds(msg.header.stamp), (msg.header.frame_id, arrival, order)
            codec = images.video_codec(msg)
            packet = bytes(msg.data) if codec else b""
        if not (stamp or self.zero_is_time):
            self._say_once("zero", f"{self.topic} has stamps of zero; the time of arrival is used")
            stamp = arrival
        if not codec:
            return self._add(stamp, origin, partial(self._pixels, msg))
        if self._decoder is None or self._decoder.codec != codec:
            from rose_ros.sources.packets import Decoder  # FFmpeg is slow to import

            self._decoder = Decoder(codec, self._threads)
        return [frame for each in self._decoder.push(packet, stamp, origin) for frame in self._add(*each)]

    def add_depth(self, stamp: int, parse: Callable[[], Any], arrival: int, order: int = 0) -> None:
        add = partial(self._add_depth, stamp if stamp or self.zero_is_time else arrival, parse, arrival, order)
        if self.clock.in_doubt or not self.messages:
            self._held = [*self._held[-MOST_HELD if self.messages else -1 :], add]
        else:
            add()

    def flush(self, ended: bool = False) -> list[Frame]:
        """The frames that wait for the clock, and if the stream has `ended` those in the decoder."""
        last = self._decoder.flush() if ended and self._decoder else []
        frames = [frame for each in last for frame in self._add(*each)]
        if self.clock.in_doubt:
            self.clock.settle()
        return frames + self._release()

    def _add(self, stamp: int, origin: Origin, decode: Decode) -> list[Frame]:
        frames = []
        if self.clock.jumps(stamp, origin[1]):
            frames = self.flush()
            self.clock.restart()
        self.clock.add(stamp, origin[1])
        self._held.append(partial(self._frame, stamp, origin, decode, time.monotonic()))
        if len(self._held) >= MOST_HELD:
            self.clock.settle()
        return frames if self.clock.in_doubt else frames + self._release()

    def _release(self) -> list[Frame]:
        held, self._held = self._held, []
        return [frame for make in held if (frame := make())]

    def _frame(self, stamp: int, origin: Origin, decode: Decode, shown: float) -> Frame:
        (frame_id, _, order), shift = origin, self.clock.shift
        jumped, self._shift = abs(shift.time - self._shift.time) > SECOND, shift
        if any(shift):
            self._say_once("clock", shift.explain(self.topic))
        locate: Callable[[], Viewpoint] = partial(self._locate, frame_id, stamp + shift.pose, order)
        if self.pairing:
            locate = self.pairing.add_frame(stamp + shift.time, frame_id, locate)
        return Frame(stamp + shift.time, decode, locate, shown, jumped)

    def _add_depth(self, stamp: int, parse: Callable[[], Any], arrival: int, order: int) -> None:
        """Depth is on the camera's clock, unless it fits the time of arrival better as it is."""
        shift = self.clock.shift
        taken = min(stamp + shift.time, stamp, key=lambda one: abs(one - arrival))
        if pairing := self.pairing:
            stamp = taken + shift.pose - shift.time
            locate = partial(self.locator.viewpoint, pairing.topic, stamp=stamp, order=order, alone=False)
            pairing.add_image(taken, parse, locate)

    def _locate(self, frame_id: str, stamp: int, order: int) -> Viewpoint:
        self.fix = fix = self.locator.fix(self.topic, frame_id, stamp, order)
        return fix.viewpoint

    def _pixels(self, msg: Any) -> Image:
        with schemas.checking():
            msg = images.unpacked(msg)
            self._infrared = self._infrared or images.is_infrared(msg, self.topic)
            return self._decode(images.as_mono16(msg) if self._infrared else msg)

    def _say_once(self, matter: str, text: str) -> None:
        if matter not in self._said:
            self._said.add(matter)
            self._say(text)
