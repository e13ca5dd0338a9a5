"""From the paths that a user gives to the recordings in them."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from natsort import natsorted, ns

from rose_ros.sources.footage import Remark, Source

BAGS = (".mcap", ".db3", ".bag", ".mcap.zstd", ".db3.zstd", ".bag.active")
IMAGES = (".jpg", ".jpeg", ".png", ".webp", ".heic", ".heif", ".avif", ".tif", ".tiff", ".bmp", ".ppm", ".pgm")
VIDEOS = (".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".mts", ".m2ts", ".ts", ".mpg", ".mpeg", ".3gp", ".flv")
PART = re.compile(r"(.*)_(\d+)\.[a-z3.]+")  # of a split bag


def find_sources(path: str | Path) -> list[Source | Remark]:
    """A file is one recording. A folder is a bag, or is searched for bags, videos and images."""
    if path == "":  # an unset shell variable must not mean the working folder
        return [Remark("a path is empty", lost=True)]
    path = Path(os.path.abspath(Path(path).expanduser()))  # noqa: PTH100 (resolve() would rename links)
    try:
        if not path.exists():
            return [Remark(f"{path}: there is no such file or folder", lost=True)]
        if path.name == "metadata.yaml":
            path = path.parent
        found: list[Source | Remark] = list(_search(path)) if path.is_dir() else list(_file(path))
    except OSError as error:
        return [Remark(f"{path}: {error.strerror}", lost=True)]
    return found or [Remark(f"{path}: it holds no bags, videos or images", lost=True)]


def _file(path: Path) -> list[Source]:
    name = path.name.lower()
    if name.endswith(IMAGES):
        return _images(path, (path,))
    return [Source("bag" if name.endswith(BAGS) else "video", path, (path,))]


def _images(path: Path, files: tuple[Path, ...]) -> list[Source]:
    from rose_ros.sources.folders import image_sources  # its codecs are slow to import

    return image_sources(path, files)


def _search(top: Path) -> Iterator[Source | Remark]:
    errors: list[OSError] = []
    for place, folders, names in os.walk(top, onerror=errors.append):
        folder = Path(place)
        folders[:] = natsorted(name for name in folders if not name.startswith("."))
        ordered = natsorted(names, alg=ns.IGNORECASE | ns.PATH)
        bags, images, videos = (
            tuple(folder / name for name in ordered if name.lower().endswith(kind) and not name.startswith("."))
            for kind in (BAGS, IMAGES, VIDEOS)
        )
        if bags and ("metadata.yaml" in names or _is_split(bags)):
            # A recorder that was killed while compressing leaves a part twice, and the plain one is whole.
            yield Source("bag", folder, tuple(b for b in bags if b.suffix != ".zstd" or b.with_suffix("") not in bags))
        else:
            yield from (Source("bag", bag, (bag,)) for bag in bags)
        yield from (Source("video", video, (video,)) for video in videos)
        if images:
            yield from _images(folder, images)
    yield from (Remark(f"{error.filename}: {error.strerror}", lost=True) for error in errors)


def _is_split(files: tuple[Path, ...]) -> bool:
    parts = [match for file in files if (match := PART.fullmatch(file.name))]
    return len(parts) == len(files) and len({part[1] for part in parts}) == 1 and int(parts[0][2]) == 0
