"""What a running process tells others that use the same memory. A claim is a locked file, so it ends with a crash."""

import fcntl
import hashlib
import os
import uuid
from contextlib import suppress
from pathlib import Path


class Claim:
    """Lasts until `release`. Where the folder cannot be written, nothing is claimed."""

    def __init__(self, folder: Path, kind: str, key: object) -> None:
        self._path = folder / f"claim-{kind}-{digest(key)}-{uuid.uuid4().hex}"
        self._handle: int | None = None
        draft = self._path.with_name(f"draft-{self._path.name}")  # nobody may find it before it is locked
        with suppress(OSError):
            self._handle = os.open(draft, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600)
            fcntl.flock(self._handle, fcntl.LOCK_EX)
            draft.rename(self._path)

    @property
    def stands(self) -> bool:
        return os.path.exists(self._path)  # noqa: PTH110 (which raises nothing)

    def release(self) -> None:
        if self._handle is not None:
            with suppress(OSError):
                self._path.unlink()
            os.close(self._handle)
            self._handle = None


def digest(key: object) -> str:
    return hashlib.sha256(ascii(key).encode()).hexdigest()[:16]


def claimed(folder: Path, kind: str) -> set[str]:
    """The digest of each key that is claimed now. Clears away what crashes have left."""
    found = set()
    for path in folder.glob(f"claim-{kind}-*"):
        with suppress(OSError), path.open("rb") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                found.add(path.name.split("-")[2])
            else:
                path.unlink()
    return found
