"""Any source's frames."""

from collections.abc import Iterator, Sequence

from rose_ros.errors import RoseError
from rose_ros.settings import Settings
from rose_ros.sources.footage import Item, Remark, Source, Taken


def read(source: Source, settings: Settings, topics: Sequence[str] = ()) -> Iterator[Taken | Remark]:
    return (item for item in read_with_accounts(source, settings, topics) if isinstance(item, Taken | Remark))


def read_with_accounts(source: Source, settings: Settings, topics: Sequence[str] = ()) -> Iterator[Item]:
    """Also what a bag's topics served as. Each reader's libraries are imported only when it is needed."""
    try:
        if source.kind == "bag":
            from rose_ros.sources.bags import read_bag

            yield from read_bag(source, settings, topics)
        elif source.kind == "video":
            from rose_ros.sources.videos import read_video

            yield from read_video(source.path, settings.threads)
        else:
            from rose_ros.sources.folders import read_images

            yield from read_images(source)
    except RoseError as error:
        yield Remark(str(error), lost=True)
    except Exception as error:  # whatever a damaged file does to a parser, the other files go on
        yield Remark(f"reading it failed unexpectedly: {error!r}", lost=True)
