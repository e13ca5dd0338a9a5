"""The `weights` command."""

from pathlib import Path
from typing import Annotated

import typer

from rose_ros.cli.terminal import progress_bar, say


def weights(
    folder: Annotated[Path, typer.Argument(help="Where to write them.", file_okay=False)],
    paper: Annotated[bool, typer.Option("--paper", help="Add the paper preset's VGG-16.")] = False,
    words: Annotated[bool, typer.Option(help="Add SigLIP, for questions in words: a download of 813 MB.")] = True,
) -> None:
    """Get the networks' weights for an offline robot."""
    from rose_ros.features.weights import export

    with progress_bar("Downloading SigLIP") as progress:
        size = sum(file.stat().st_size for file in export(folder, paper, words, progress))
    say(f"Wrote {size / 1e6:.0f} MB to {folder}. Copy that folder to the robot and set `weights` to it.")
