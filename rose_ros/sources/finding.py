"""From the paths that a user gives to the recordings in them."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from natsort import natsorted, ns

from rose_ros.sources.footage import Remark, Source
from rose_ros.sources.parts import is_first_part, join_parts, whole_parts
from rose_ros.wording import some

BAGS = (".mcap", ".db3", ".bag", ".mcap.zstd", ".db3.zstd", ".bag.active")
IMAGES = (".jpg", ".jpeg", ".png", ".webp", ".heic", ".heif", ".avif", ".tif", ".tiff", ".bmp", ".ppm", ".pgm")
VIDEOS = (
    *(".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".mts", ".m2ts", ".ts", ".mpg", ".mpeg", ".3gp", ".flv"),
    *(".wmv", ".asf", ".ogv", ".mxf", ".dav", ".y4m", ".ivf"),
)
STREAMS = (".h264", ".264", ".avc", ".h265", ".265", ".hevc", ".mjpeg", ".mjpg", ".m2v", ".obu")  # with no container
OF_A_BAG = ("metadata.yaml", ".db3-wal", ".db3-shm")


def find_all(paths: Iterable[str | Path]) -> list[Source | Remark]:
    """Each recording once, and a remark on the files that are none. A bag's parts are joined, as from `*.mcap`."""
    found: dict[Source | Remark, None] = {}
    for path in paths:
        skipped: list[str] = []
        found |= dict.fromkeys(find_sources(path, skipped))
        if skipped:
            found[Remark(f"{path}: skipped what is no bag, video or image: {some(skipped)}")] = None
    singles = {one.path: one for one in found if isinstance(one, Source) and one.files == (one.path,)}
    bags = {part: bag for bag in join_parts(path for path, one in singles.items() if one.kind == "bag") for part in bag}
    joined = (
        Source("bag", bags[one.path][0], bags[one.path]) if isinstance(one, Source) and one.path in bags else one
        for one in found
    )
    return list(dict.fromkeys(joined))


def find_sources(path: str | Path, skipped: list[str] | None = None) -> list[Source | Remark]:
    """A file is one recording. A folder is a bag, or is searched for bags, videos and images.

    The names of its other files are added to `skipped`.
    """
    if path == "":  # an unset shell variable must not mean the working folder
        return [Remark("a path is empty", lost=True)]
    path = Path(os.path.abspath(Path(path).expanduser()))  # noqa: PTH100 (resolve() would rename links)
    try:
        if not path.exists():
            return [Remark(f"{path}: there is no such file or folder", lost=True)]
        if path.name == "metadata.yaml":
            path = path.parent
        skipped = [] if skipped is None else skipped
        found: list[Source | Remark] = list(_search(path, skipped)) if path.is_dir() else list(_file(path))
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


def _search(top: Path, skipped: list[str]) -> Iterator[Source | Remark]:
    errors: list[OSError] = []
    for place, folders, names in os.walk(top, onerror=errors.append):
        folder = Path(place)
        folders[:] = natsorted(name for name in folders if not name.startswith("."))
        ordered = natsorted((name for name in names if not name.startswith(".")), alg=ns.IGNORECASE | ns.PATH)
        bags, images, videos = (
            tuple(folder / name for name in ordered if name.lower().endswith(kind))
            for kind in (BAGS, IMAGES, VIDEOS + STREAMS)
        )
        known = BAGS + IMAGES + VIDEOS + STREAMS + (OF_A_BAG if bags else ())
        others = [name for name in ordered if not name.lower().endswith(known)]
        others += [f"{name} (a link to a folder)" for name in folders if (folder / name).is_symlink()]
        skipped += [str((folder / name).relative_to(top)) for name in others]
        listed = bags and "metadata.yaml" in names
        groups = [whole_parts(bags)] if listed else join_parts(bags)
        for parts in groups:
            fills_folder = listed or (len(groups) == 1 and (len(parts) > 1 or is_first_part(parts[0])))
            yield Source("bag", folder if fills_folder else parts[0], parts)
        yield from (Source("video", video, (video,)) for video in videos)
        if images:
            yield from _images(folder, images)
    yield from (Remark(f"{error.filename}: {error.strerror}", lost=True) for error in errors)
