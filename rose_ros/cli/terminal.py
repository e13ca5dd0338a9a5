"""Printing. Results go to standard output, all else to standard error, and users' text is never markup."""

import json
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any


def printable(text: str) -> str:
    """A file's name may hold a terminal's control codes, or bytes that are not Unicode."""
    return "".join(c if c.isprintable() or ord(c) in range(0xA0, 0xD800) else ascii(c)[1:-1] for c in text)


def say(text: str) -> None:
    print(printable(text), flush=True)


def complain(text: str) -> None:
    print(f"rose: {printable(text)}", file=sys.stderr)


def say_json(value: Any) -> None:
    print(json.dumps(value), flush=True)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def table(heads: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Columns that are empty throughout are left out. Only a terminal's width folds lines."""
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    rows = list(rows)
    used = [index for index in range(len(heads)) if any(row[index] for row in rows)]
    grid = Table(*(Column(heads[index], overflow="fold") for index in used), box=None, pad_edge=False)
    for row in rows:
        grid.add_row(*(Text(printable(row[index])) for index in used))
    if rows:
        Console(width=None if sys.stdout.isatty() else 10_000).print(grid)


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[float, int], None]]:
    """A bar on a terminal; a line at each tenth in a log."""
    from rich.console import Console
    from rich.progress import Progress

    tenths = 0
    with Progress(console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty()) as bar:
        task = bar.add_task(label, total=None)

        def update(done: float, total: int) -> None:
            nonlocal tenths
            bar.update(task, completed=done, total=total)
            if bar.disable and int(10 * done / total) > tenths:
                tenths = int(10 * done / total)
                print(f"{label} {10 * tenths} %", file=sys.stderr)

        yield update
