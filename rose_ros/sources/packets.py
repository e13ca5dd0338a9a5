"""Frames from a topic that carries video, one frame's packets in each message."""

from collections.abc import Callable
from functools import partial
from typing import Any, Generic, TypeVar

import av

from rose_ros.errors import RoseError
from rose_ros.records import SECOND, Image
from rose_ros.sources.display import BOUNDED, Display

MOST_DELAYED = 32  # packets; one whose frame has not come out by then has none
REORDERED = 2 * SECOND  # the furthest that a frame is sent ahead of its turn
PARAMETER_SETS = 256  # bytes, at most

Label = TypeVar("Label")


class Decoder(Generic[Label]):
    """Every packet is decoded, since frames build on each other, but only those that are looked at become RGB."""

    def __init__(self, codec: str, threads: int = 1) -> None:
        self.codec = codec
        self.started = False  # a stream that is joined midway shows nothing until its next keyframe
        self._context: Any = av.CodecContext.create(codec, "r")
        self._context.options, self._context.thread_count = dict(BOUNDED), threads
        self._context.thread_type = "SLICE"  # threads over frames would hold each one back
        self._display = Display(threads)
        self._waiting: dict[int, tuple[int, Label]] = {}  # by the packet's number
        self._count = 0

    def push(self, data: bytes, stamp: int, label: Label) -> list[tuple[int, Label, Callable[[], Image]]]:
        """The frames that this packet completes, each with the stamp and label of its own message."""
        if not data:  # to FFmpeg, the end of the stream
            return []
        packet = av.Packet(data)
        packet.pts = self._count = self._count + 1
        self._waiting[self._count] = stamp, label
        self._waiting.pop(self._count - MOST_DELAYED, None)
        try:
            return self._decode(packet)
        except av.FFmpegError as error:
            del self._waiting[self._count]
            # A message with only parameter sets is refused too, but it is short.
            cause = f"a packet of {self.codec} is damaged or too large ({error.strerror})"
            return [(stamp, label, partial(_fail, cause))] if self.started and len(data) > PARAMETER_SETS else []

    def flush(self) -> list[tuple[int, Label, Callable[[], Image]]]:
        """At the end of the stream."""
        try:
            return self._decode(None)
        except av.FFmpegError:
            return []

    def _decode(self, packet: Any) -> list[tuple[int, Label, Callable[[], Image]]]:
        found: list[tuple[int, Label, Callable[[], Image]]] = []
        for frame in self._context.decode(packet):
            # FFmpeg itself holds H.264 back until the picture is whole, which some streams are without a keyframe.
            if not self.started and (frame.key_frame or (self.codec == "h264" and not frame.is_corrupt)):
                self.started = True
                self._waiting = {n: one for n, one in self._waiting.items() if n >= (frame.pts or 0)}
            if (own := self._take(frame.pts)) and self.started:
                damaged = partial(_fail, "packets before it were lost")
                found.append((*own, damaged if frame.is_corrupt else partial(self._display.show, frame)))
        return found

    def _take(self, number: int) -> tuple[int, Label] | None:
        """Frames come out in the order of time. With B-frames, a publisher may have stamped them as they were sent."""
        waiting = self._waiting
        if (own := waiting.pop(number, None)) is None:
            return None
        earliest = min(waiting, key=lambda n: waiting[n][0], default=None)
        if self._context.has_b_frames and earliest is not None and 0 < own[0] - waiting[earliest][0] < REORDERED:
            own, waiting[earliest] = waiting[earliest], own
        return own


def _fail(cause: str) -> Image:
    raise RoseError(cause)
