"""The `rose` command. Commands import what they need when they run, so that `--help` and `info` answer at once."""

import logging
import sys

import typer

from rose_ros.cli import bench, browse, clips, doctor, index, mcp, objects, search, weights
from rose_ros.cli.terminal import complain
from rose_ros.errors import RoseError

app = typer.Typer(
    help="A visual memory for robots: was this object seen, when and where?",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120},
)
for command in (
    index.index,
    search.search,
    search.ask,
    objects.teach,
    objects.reject,
    objects.watch,
    clips.info,
    clips.clips,
    clips.forget,
    clips.check,
    index.merge,
    weights.weights,
    bench.bench,
    browse.browse,
    doctor.doctor,
    mcp.mcp,
):
    app.command()(command)
app.add_typer(objects.app, name="objects")


def main(arguments: list[str] | None = None) -> None:
    """Exits with 0, with 1 after an error or a loss, or with 2 after a wrong option."""
    logging.basicConfig(format="rose: %(message)s")
    try:
        app(arguments, prog_name="rose")
    except (RoseError, OSError) as error:
        complain(str(error))
        sys.exit(1)
