"""Frames from a folder of images."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from decimal import Decimal
from functools import partial
from itertools import groupby, pairwise
from operator import itemgetter
from pathlib import Path

from PIL.ExifTags import IFD, Base

from rose_ros.errors import RoseError
from rose_ros.records import SECOND, Frame, Image
from rose_ros.sources.footage import Remark, Source, Taken
from rose_ros.sources.photos import FORMATS, load_photo
from rose_ros.sources.sizes import open_picture
from rose_ros.wording import some

UNIX_TIME = re.compile(r"(1\d{9})(?:\.(\d+)|((?:\d{3}){0,3}))")  # in s, ms, us or ns, as data sets name frames
PNG_EXIF = re.compile(b"eXIf|Raw profile type exif")
MAX_BURST = 30  # images in one second; more with one time have had it copied


def image_sources(path: Path, files: Sequence[Path]) -> list[Source]:
    """Up to three recordings: the images dated by their names, those dated by EXIF, and the rest."""
    sources, rest = [], _numbers_in_order(files)
    for time_of in _named_time, _exif_time:
        if stamps := _told_apart([(file, time) for file in rest if (time := time_of(file))]):
            sources.append(Source("images", path, tuple(stamps), tuple(stamps.values())))
            rest = [file for file in rest if file not in stamps]
    if rest:
        names = some([file.name for file in rest], 1)
        note = f"no date was found for {names}, unlike the other images; they are kept apart as undated footage"
        sources.append(Source("images", path, tuple(rest), note=note if sources else ""))
    return sources


def read_images(source: Source) -> Iterator[Taken | Remark]:
    """Undated images come one a second from 0."""
    if source.note:
        yield Remark(source.note)
    for index, file in enumerate(source.files):
        stamp = source.stamps[index] if source.stamps else index * SECOND
        yield Taken(Frame(stamp, partial(_decode, file)), (index + 1) / len(source.files))


def _decode(file: Path) -> Image:
    return load_photo(file, full_size=True).image


def _numbers_in_order(files: Sequence[Path]) -> list[Path]:
    """Names that are numbers are stamps, and ".5" comes after ".25" there. The other files keep their places."""
    numbers = {file: Decimal(file.stem) for file in files if file.stem.replace(".", "", 1).isdecimal()}
    ordered = iter(sorted(numbers, key=numbers.__getitem__))
    return [next(ordered) if file in numbers else file for file in files]


def _told_apart(timed: Sequence[tuple[Path, int]]) -> dict[Path, int]:
    """Images with one time are spread over the second that follows, since a repeated stamp is ignored."""
    runs = [(time, [file for file, _ in run]) for time, run in groupby(timed, itemgetter(1))]
    stamps: dict[Path, int] = {}
    for (time, files), (following, _) in pairwise([*runs, (0, [])]):
        if len(files) <= (MAX_BURST if len(runs) > 1 else 1):
            room = following - time if time < following < time + SECOND else SECOND
            stamps |= {file: time + room * index // len(files) for index, file in enumerate(files)}
    return stamps


def _named_time(file: Path) -> int | None:
    match = UNIX_TIME.fullmatch(file.stem)
    return int(Decimal(f"{match[1]}.{match[2] or match[3] or 0}") * SECOND) if match else None


def _exif_time(file: Path) -> int | None:
    with suppress(ValueError, RoseError):  # a damaged file is reported when it is decoded
        with open_picture(file, FORMATS) as picture:
            if picture.format == "PNG" and not PNG_EXIF.search(file.read_bytes()):
                return None  # Pillow would decode every pixel to look for it
            tags = picture.getexif().get_ifd(IFD.Exif)
        text = f"{tags.get(Base.DateTimeOriginal)}.{tags.get(Base.SubsecTimeOriginal, 0)}"
        zone = tags.get(Base.OffsetTimeOriginal, "")
        taken = datetime.strptime(f"{text}{zone}", "%Y:%m:%d %H:%M:%S.%f" + ("%z" if zone else ""))
        if 1970 < taken.year < 2200:
            return round(taken.timestamp() * 1e6) * 1000
    return None
