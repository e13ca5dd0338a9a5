"""Printing. Results go to standard output, all else to standard error, and users' text is never markup."""

import json
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from rose_ros.errors import RoseError


def printable(text: str) -> str:
    """A file's name may hold a terminal's control codes, or bytes that are not Unicode."""
    return "".join(c if c.isprintable() or ord(c) in range(0xA0, 0xD800) else ascii(c)[1:-1] for c in text)


def say(text: str) -> None:
    print(printable(text), flush=True)


def complain(text: str) -> None:
    print(f"rose: {printable(text)}", file=sys.stderr)


def confirm(warning: str, yes: bool) -> None:
    """Says it, and on a terminal asks whether to go on."""
    asks = sys.stdin.isatty() and not yes
    complain(f"{warning}. Go on? [y/N]" if asks else warning)
    if asks and sys.stdin.readline().strip().lower() not in ("y", "yes"):
        raise RoseError("stopped, as you asked")


def say_json(value: Any) -> None:
    print(json.dumps(value), flush=True)


def table(heads: Sequence[str], rows: Iterable[Sequence[str]], spare: Sequence[str] = ()) -> None:
    """Leaves out empty columns, and as many of the `spare` ones as a narrow terminal needs."""
    from rich.cells import cell_len

    columns = {head: [head, *map(printable, cells)] for head, *cells in zip(heads, *rows, strict=True) if any(cells)}
    widths = {head: max(map(cell_len, cells)) + 2 for head, cells in columns.items()}
    for head in spare if sys.stdout.isatty() else ():
        if sum(widths.values()) - 2 > shutil.get_terminal_size().columns:
            widths.pop(head, None)
    padded = ([cell + " " * (width - cell_len(cell)) for cell in columns[head]] for head, width in widths.items())
    for line in zip(*padded, strict=True):
        print("".join(line).rstrip())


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
