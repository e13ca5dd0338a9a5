"""`rose browse`: a page of what the robot saw."""

from pathlib import Path
from typing import Annotated

import typer

from rose_ros.cli.options import open_memory, with_scope, with_settings
from rose_ros.cli.terminal import complain, say
from rose_ros.records import Scope
from rose_ros.settings import Settings


@with_settings("memory")
@with_scope
def browse(
    *,
    html: Annotated[Path, typer.Option(metavar="FILE", dir_okay=False, help="The page to write.")] = Path("seen.html"),
    scope: Scope,
    settings: Settings,
) -> None:
    """Write a page of what was seen, on a timeline and on the path."""
    from rose_ros.cli.overview import summarise
    from rose_ros.cli.page import check_target, write_overview

    check_target(html)
    with open_memory(settings) as memory:
        overview = summarise(memory, scope)
    write_overview(html, overview)
    for note in overview.notes:
        complain(note)
    say(f"Wrote {html}. {overview.summary}")
