"""`rose bench`."""

from pathlib import Path
from typing import Annotated

import typer

from rose_ros.bench import SECTIONS, WORD_SECTIONS
from rose_ros.cli.options import with_settings
from rose_ros.cli.terminal import progress_bar, say
from rose_ros.settings import Settings

NAMES = f"{', '.join(SECTIONS)}; for phrases, {', '.join(WORD_SECTIONS)}"


@with_settings("weights", "edge_model", "threads", "device")
def bench(
    *,
    split: Annotated[Path, typer.Argument(help="A folder with clips/, queries/ and truth.json.")],
    out: Annotated[
        Path, typer.Option(help="The folder for tables, plots and cached features.", file_okay=False)
    ] = Path("rose-bench"),
    only: Annotated[
        list[str] | None, typer.Option(metavar="SECTION", help=f"May be repeated: {NAMES}. Default: all.")
    ] = None,
    settings: Settings,
) -> None:
    """Run the paper's experiments, the default method and its peers on labelled footage."""
    from rose_ros.bench.corpus import Bench
    from rose_ros.bench.run import run
    from rose_ros.bench.split import load_split

    say(f"Wrote {run(Bench(load_split(split), settings, out.expanduser(), progress_bar), only or ())}.")
