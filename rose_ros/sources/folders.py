"""Frames from a folder of images."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from decimal import Decimal
from functools import partial
from itertools import pairwise
from pathlib import Path

from PIL.ExifTags import IFD, Base

from rose_ros.errors import RoseError
from rose_ros.records import SECOND, Frame, Image
from rose_ros.sources.footage import Source, Taken
from rose_ros.sources.images import open_picture
from rose_ros.sources.photos import FORMATS, load_photo

UNIX_TIME = re.compile(r"(1\d{9})(?:\.(\d+)|((?:\d{3}){0,3}))")  # in s, ms, us or ns, as data sets name frames


def read_images(source: Source) -> Iterator[Taken]:
    for count, (file, stamp) in enumerate(zip(source.files, _stamps(source.files), strict=True), 1):
        yield Taken(Frame(stamp, partial(_decode, file)), count / len(source.files))


def _decode(file: Path) -> Image:
    return load_photo(file, full_size=True).image


def _stamps(files: Sequence[Path]) -> Sequence[int]:
    """From the names or else from EXIF, if that gives each file a time of its own. Otherwise one a second from 0."""
    for stamp_of in (_named_time, _exif_time):
        with suppress(ValueError, RoseError):
            stamps = [stamp_of(file) for file in files]
            if all(a != b for a, b in pairwise(stamps)):
                return stamps
    return range(0, len(files) * SECOND, SECOND)


def _named_time(file: Path) -> int:
    if not (match := UNIX_TIME.fullmatch(file.stem)):
        raise ValueError(file)
    return int(Decimal(f"{match[1]}.{match[2] or match[3] or 0}") * SECOND)


def _exif_time(file: Path) -> int:
    with open_picture(file, FORMATS) as picture:
        tags = picture.getexif().get_ifd(IFD.Exif)
    text = f"{tags.get(Base.DateTimeOriginal)}.{tags.get(Base.SubsecTimeOriginal, 0)}"
    zone = tags.get(Base.OffsetTimeOriginal, "")
    taken = datetime.strptime(f"{text}{zone}", "%Y:%m:%d %H:%M:%S.%f" + ("%z" if zone else ""))
    if not 1970 < taken.year < 2200:
        raise ValueError(file)
    return round(taken.timestamp() * 1e6) * 1000
