"""Frames from a video file, as a player shows them, and stamped with their time from its start."""

from collections.abc import Iterator
from fractions import Fraction
from functools import partial
from pathlib import Path
from typing import Any

import av

from rose_ros.errors import RoseError
from rose_ros.records import SECOND, Frame
from rose_ros.sources.display import BOUNDED, Display, check_size
from rose_ros.sources.footage import Remark, Taken
from rose_ros.sources.sizes import LIMIT

SLACK = 0.5  # seconds by which a whole file's packets may fall short of its stated length
# Before version 19, PyAV refuses a file whose tags are not UTF-8 unless told otherwise. Python 3.10 gets no later one.
LENIENT_TAGS: dict[str, Any] = {"metadata_errors": "replace"} if int(av.__version__.split(".")[0]) < 19 else {}


def read_video(path: Path, threads: int = 1) -> Iterator[Taken | Remark]:
    """Yields all that is readable, and then a remark if anything was not."""
    try:
        container = av.open(str(path.absolute()), options=BOUNDED, **LENIENT_TAGS)
    except (av.FFmpegError, OSError) as error:
        cure = "; an MP4 that was cut off before its index needs a repair tool such as untrunc"
        raise RoseError(
            f"it cannot be read as a video ({error.strerror})"
            + (cure if path.suffix.lower() in (".mp4", ".mov") else "")
        ) from None
    with container:
        stream = container.streams.best("video")
        if not isinstance(stream, av.VideoStream) or not stream.codec_context or container.format.name == "tty":
            raise RoseError("it holds no video that can be decoded")
        codec = stream.codec_context
        if codec.width:
            check_size(codec.width, codec.height, codec.format)
        codec.options, codec.thread_count = dict(BOUNDED), threads
        yield from _frames(container, stream, max(1, path.stat().st_size), threads)


def _frames(container: Any, stream: Any, size: int, threads: int) -> Iterator[Taken | Remark]:
    convert = Display(threads, float(stream.sample_aspect_ratio or 1)).show
    period = 1 / (stream.guessed_rate or Fraction(25))
    first, time = None, -period  # exact fractions of a second
    reached, position, damaged = 0.0, 0, False
    try:
        for packet in container.demux():  # sound counts towards the file's length
            if packet.pts is not None:
                reached = max(reached, float((packet.pts + (packet.duration or 0)) * packet.time_base))
            if packet.stream is not stream:
                continue
            position, damaged = packet.pos or position, damaged or packet.is_corrupt
            try:
                frames = packet.decode()
            except (av.InvalidDataError, av.ArgumentError):  # the second for a frame past BOUNDED
                frames, damaged = [], True
            for frame in frames:
                damaged = damaged or frame.is_corrupt
                # Bare streams have no times. AVI has none of its own for reordered frames: it runs at a fixed rate.
                untimed = frame.pts is None or (container.format.name == "avi" and stream.codec_context.has_b_frames)
                time = time + period if untimed else frame.pts * stream.time_base
                first = time if first is None else first
                yield Taken(Frame(round((time - first) * SECOND), partial(convert, frame)), position / size)
    except av.FFmpegError:
        damaged = True
    if first is None:
        raise RoseError(f"none of its frames can be decoded: they are damaged or too large; {LIMIT}")
    if damaged or _is_cut_off(container, stream, reached):
        yield Remark(f"it is cut off or damaged; what was readable of {float(time - first):.1f} s is kept", lost=True)


def _is_cut_off(container: Any, stream: Any, reached: float) -> bool:
    """FFmpeg ends a short file as it ends a whole one, so compare with what the header promises."""
    if "matroska" in container.format.name and not container.duration:
        return True  # the length is filled in when the file is closed
    if container.format.name == "avi":  # whose length FFmpeg guesses anew from the size of the file
        return bool(not stream.frames or reached < stream.frames * stream.time_base - SLACK)
    return bool(container.duration and reached and reached < container.duration / av.time_base - SLACK)
