"""ONNX models that are made once from downloaded weights, and kept in a cache or in a folder for an offline robot."""

import hashlib
import os
import shutil
import tempfile
from pathlib import Path

FIELD = b"\x32\x40"  # see `seal`
BLOCK = 1 << 18  # bytes


def cached(name: str) -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser() / "rose_ros" / name


def find(name: str, folder: str | Path) -> Path | None:
    """A sound model of that name, in `folder` if one is given, or in the cache."""
    return next(filter(_is_sealed, [Path(folder).expanduser() / name] * bool(folder) + [cached(name)]), None)


def seal(model: bytes | memoryview) -> bytes:
    """The model's hash as its `doc_string`: protobuf's field 6, of 64 bytes, which may simply be appended.

    A conversion's bytes depend on the versions of NumPy and onnx, so its hash cannot be pinned.
    """
    return FIELD + hashlib.sha256(model).hexdigest().encode()


def _is_sealed(path: Path) -> bool:
    """A block at a time, since a model may have over 100 MB."""
    checksum = hashlib.sha256()
    try:
        with path.open("rb") as file:
            length = os.fstat(file.fileno()).st_size - len(seal(b""))
            for start in range(0, length, BLOCK):
                checksum.update(file.read(min(BLOCK, length - start)))
            return file.read() == FIELD + checksum.hexdigest().encode()
    except OSError:
        return False


def write(path: Path, content: Path | bytes) -> None:
    """Whole or not at all: both nodes may get here at once, and the power may go."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
        draft = Path(scratch, path.name)
        if isinstance(content, Path):
            shutil.copyfile(content, draft)
        else:
            draft.write_bytes(content)
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        draft.replace(path)
