"""The error that is shown to users as it stands."""

from collections.abc import Iterator
from contextlib import contextmanager


class RoseError(Exception):
    """Bad input or a state that the user can mend. The message names the value at fault and the way out."""


@contextmanager
def needs(extra: str) -> Iterator[None]:
    """Around imports that only an optional extra provides."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise RoseError(f"{error.name} is not installed; in rose_ros's folder, run: pip install '.[{extra}]'") from None
