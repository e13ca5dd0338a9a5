"""Commands that fill a memory: `index` and `merge`."""

from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from rose_ros.cli.options import Yes, with_settings
from rose_ros.cli.terminal import complain, confirm, progress_bar, say
from rose_ros.settings import Settings
from rose_ros.wording import count


@with_settings("record")
def index(
    *,
    paths: Annotated[list[str], typer.Argument(metavar="PATH...", help="Videos, bags, images, or folders of them.")],
    topic: Annotated[
        list[str] | None, typer.Option(help="A camera to take from bags; may be repeated. Default: all.")
    ] = None,
    ray: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Use a Ray cluster; `local` starts one.")] = None,
    yes: Yes = False,
    settings: Settings,
) -> None:
    """Add videos, bags and folders of images to a memory."""
    from rose_ros.api import Rose

    with Rose.open(settings) as rose, progress_bar("Indexing") as progress:
        rose.memory.budget.confirm = partial(confirm, yes=yes)
        report = rose.index(paths, topic or (), progress, ray)
    for path, summary in report.summaries.items():
        for line in (str(path), *(f"  {line}" for line in summary.lines(settings))):
            say(line)
    for text in report.notes + report.problems:
        complain(text)
    if report.evicted:
        complain(f"{count(report.evicted, 'clip')} went for the limits that were given: repeats first, then the oldest")
    if report.thinned:
        complain("footage that newer footage repeats was dropped from older clips, for the limits that were given")
    if report.frames:
        known = f"; it had {report.known:,} already" if report.known else ""
        kept = f"{count(report.keyframes, 'keyframe')} from {count(report.frames, 'frame')}"
        say(f"Added {count(report.clips, 'clip')} to {settings.folder} ({kept}){known}.")
    raise typer.Exit(0 if report.ok else 1)


@with_settings("memory", "budget_mb", "min_free_mb")
def merge(
    *,
    sources: Annotated[list[Path], typer.Argument(metavar="MEMORY...", help="Memories to copy from.")],
    settings: Settings,
) -> None:
    """Copy other memories into this one, without duplicates."""
    from rose_ros.index.shortlist import refresh
    from rose_ros.memory import Memory
    from rose_ros.memory import merge as merging

    with ExitStack() as stack:
        target = stack.enter_context(Memory(settings.folder, settings))
        memories = [stack.enter_context(Memory(source)) for source in sources]
        copied = merging.merge(target, memories, stack.enter_context(progress_bar("Merging")))
        refresh(target)
    say(f"Copied {count(copied, 'clip')} into {settings.folder}.")
    raise typer.Exit(1 if any(memory.damaged for memory in memories) else 0)
