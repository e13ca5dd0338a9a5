"""The index of a large memory: estimates of every clip's error, and the upkeep that follows additions and deletions.

It is only ever a cache. A clip that no sound file covers has no estimate, and is scored exactly.
"""

import fcntl
import logging
import os
import shutil
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from rose_ros.errors import RoseError
from rose_ros.features.protocol import Flags, Query
from rose_ros.memory import index_files
from rose_ros.memory.budget import MB, folder_size, headroom
from rose_ros.memory.database import DamageError, get_meta
from rose_ros.memory.store import Memory
from rose_ros.models import make_model
from rose_ros.models.omp import residuals
from rose_ros.models.protocol import ClipModel
from rose_ros.records import Arrays, Floats

if TYPE_CHECKING:
    from rose_ros.index.segment import Segment

FILE_CLIPS, FILE_BYTES = 2_000, 80 * MB  # at most, which bounds the time and memory of one step of upkeep
TAIL = 24  # new clips that may wait for a file
PROBED = 330  # clips' worth of atoms that a query part looks through
LEAST_SHARE, MOST_SHARE = 0.004, 0.1  # of all atoms
COLOURLESS = 0.3  # of a clip's keyframes, for it to count as without colour; a colour camera has the odd drab view

Cover = tuple["Segment", NDArray[np.intp]]  # a file, and the places of the clips that it answers for

log = logging.getLogger(__name__)


class _Stopped(Exception):
    """The process is ending, and must not wait for the index."""


class Shortlist:
    def __init__(self, memory: Memory, model: ClipModel) -> None:
        self._memory = memory
        self._model = model
        self._folder = memory.folder / index_files.FOLDER
        self._lock = threading.Lock()
        self._open: dict[tuple[Path, int, int], Segment] = {}
        self.discarded = 0  # damaged files

    def estimate(self, query: Query, revisions: NDArray[np.int64]) -> Floats:
        """(n,) sorted revisions -> (n,) errors if each part took only its nearest atom, roughly. NaN where unknown."""
        covers = [(segment, mine) for segment, mine in self._covers(revisions) if len(mine)]
        share = np.clip(PROBED / max(1, sum(len(segment.revisions) for segment, _ in covers)), LEAST_SHARE, MOST_SHARE)
        shares = share * (1 + query.weights * len(query.weights)) / 2  # heavy parts look further
        errors = np.full(len(revisions), np.nan, np.float32)
        colourless = query.colourless
        if not colourless or colourless.only:
            known, nearest = self._nearest(query.parts, shares, covers, revisions, colourless=False)
            errors[known] = query.weights @ residuals(nearest)
        if colourless:
            if colourless.only:
                flagged = ((file, mine[file.colourless[_places(file, revisions[mine])]]) for file, mine in covers)
                covers = [(file, mine) for file, mine in flagged if len(mine)]
            known, nearest = self._nearest(colourless.parts, shares, covers, revisions, bool(colourless.only))
            errors[known] = np.fmin(errors[known], query.weights @ residuals(colourless.rescaled(nearest)))
        return errors

    def _nearest(
        self, parts: Floats, shares: Floats, covers: list[Cover], revisions: NDArray[np.int64], colourless: bool
    ) -> tuple[Flags, Floats]:
        """Which clips the sound files cover, and (p, those clips) about each part's product with its nearest atom."""
        nearest, known = np.zeros((len(parts), len(revisions)), np.float32), np.zeros(len(revisions), bool)
        for segment, mine in covers:
            with self._skipping(segment.path):
                places = _places(segment, revisions[mine])
                nearest[:, mine] = segment.similarities(parts, shares, colourless)[:, places]
                known[mine] = True
        nearest = nearest[:, known]
        if known.any():
            # A low value mostly means that the clip's nearest atom was in a list that was not read.
            nearest = np.maximum(nearest, np.median(nearest[:, :: known.sum() // 2_000 + 1], axis=1, keepdims=True))
        return known, nearest.clip(0, 0.99)

    def maintain(self, stop: Callable[[], bool] = bool) -> None:
        """Brings the index up to date. It never deletes a clip to make room.

        On a full or read-only disk it gives up quietly, and search gets by with what there is.
        """
        with suppress(_Stopped, OSError, RoseError):
            if self._memory.usage()[0] < index_files.MIN_CLIPS:
                for path in index_files.listing(self._memory.folder, self._memory.database.meta("uid")):
                    path.unlink()
            elif self._has_atoms():
                self._folder.mkdir(mode=0o700, exist_ok=True)
                with _alone(self._folder, stop):
                    # Clips that arrive meanwhile wait for the next call, so that this one ends.
                    newest = self._memory.database.meta("changes")
                    for _ in range(self._memory.usage()[0] // TAIL):  # a disk that spoils each file must not spin it
                        if not self._step(newest, stop):
                            break

    def verify(self) -> None:
        """Reads all of the index, and discards the files that are damaged."""
        for segment in self._segments():
            with self._skipping(segment.path):
                segment.verify()

    def _has_atoms(self) -> bool:
        with self._memory.database.read() as db:
            numbers = [number for (number,) in db.execute("SELECT number FROM clips ORDER BY number DESC LIMIT 3")]
        return any(self._model.atoms(arrays) is not None for _, arrays in self._memory.arrays(numbers).values())

    def _step(self, newest: int, stop: Callable[[], bool]) -> bool:
        """Writes one file in place of those that it supersedes. False when there is no more to do, or no room."""
        from rose_ros.features.dino import monochrome
        from rose_ros.index.segment import build

        with self._memory.database.read() as db:
            uid, clip_bytes = get_meta(db, "uid"), index_files.clip_bytes(db)
        wipes = self._memory.forgetting.wipes
        revisions, numbers, _, _ = self._memory.catalogue()
        covers = self._covers(revisions := revisions[revisions <= newest])
        for path in index_files.every_file(self._memory.folder) - {file.path for file, mine in covers if len(mine)}:
            path.unlink(missing_ok=True)
        labels = np.full(len(revisions), -1)
        for label, (segment, mine) in enumerate(covers):
            # A file that has lost many clips is built again, to return the space.
            if len(mine) > 0.9 * len(segment.revisions) and not segment.outdated:
                labels[mine] = label
        start, end = _next_run(labels, most=min(FILE_CLIPS, max(TAIL, FILE_BYTES // clip_bytes)))
        old = [segment.path for segment, mine in covers if len(mine) and mine[0] < end and mine[-1] >= start]
        if start == end or not self._fits((end - start) * clip_bytes, old):
            return False

        has_colour = (identity := self._memory.identity) and identity.preset == "default"  # in its rows

        def stored(place: int) -> list[Arrays]:
            if stop():
                raise _Stopped
            return [arrays for _, arrays in self._memory.arrays([int(numbers[start + place])]).values()]

        def atoms_of(place: int) -> Floats | None:
            return next(map(self._model.atoms, stored(place)), None)

        def lacks_colour(place: int) -> bool:
            mapped = [arrays for arrays in stored(place) if has_colour and "grids" in arrays]
            return any(monochrome.in_clip(self._model, arrays).mean() >= COLOURLESS for arrays in mapped)

        covered = revisions[start:end].tolist()
        size, pieces = build(covered, atoms_of, lacks_colour)
        if not size or not self._fits(size, old):
            return False
        with self._memory.database.write():  # a `forget` either ends before this, or finds the file and deletes it
            if self._memory.forgetting.wipes == wipes:
                self._replace(old, index_files.name(uid, covered), pieces)
        return True

    def _replace(self, old: list[Path], name: str, pieces: Iterable[Any]) -> None:
        for path in old:  # first, since the budget has no room for both
            path.unlink(missing_ok=True)
        draft = self._folder / f"draft{index_files.SUFFIX}"
        try:
            with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
                file.writelines(pieces)
            draft.rename(self._folder / name)
        finally:
            draft.unlink(missing_ok=True)

    def _fits(self, size: int, old: list[Path]) -> bool:
        budget, growth = self._memory.budget, size - sum(path.stat().st_size for path in old)
        within = budget.limit - headroom(budget.limit) // 2 - folder_size(self._memory.folder)
        return growth <= max(0, min(within, shutil.disk_usage(self._folder).free - budget.floor // 2))

    def _covers(self, revisions: NDArray[np.int64]) -> list[Cover]:
        covers = []
        for segment in self._segments():
            places = np.searchsorted(revisions, segment.revisions)
            places = places[places < len(revisions)]
            covers.append((segment, places[revisions[places] == segment.revisions[: len(places)]]))
        return covers

    def _segments(self) -> list["Segment"]:
        with self._lock:
            found = {}
            for path in index_files.listing(self._memory.folder, self._memory.database.meta("uid")):
                from rose_ros.index.segment import Segment  # small memories never load FAISS

                with self._skipping(path):
                    status = path.stat()
                    key = path, status.st_mtime_ns, status.st_size
                    found[key] = self._open.get(key) or Segment(path)
            self._open = found
        return list(found.values())

    @contextmanager
    def _skipping(self, path: Path) -> Iterator[None]:
        try:
            yield
        except FileNotFoundError:  # superseded or forgotten since it was listed
            pass
        except (DamageError, OSError) as error:
            log.warning("the index will be built again: %s", error)
            self.discarded += 1
            with suppress(OSError):
                path.unlink()


def refresh(memory: Memory, verify: bool = False) -> int:
    """`Shortlist.maintain` with the memory's own model. With `verify`, says how many damaged files it replaced."""
    identity = memory.identity
    if identity is None or memory.usage()[0] < index_files.MIN_CLIPS:
        return 0
    try:
        shortlist = Shortlist(memory, make_model(identity.preset, identity.model))
    except RoseError:  # the model needs an extra; whoever searches with it keeps the index up
        return 0
    if verify:
        shortlist.verify()
    shortlist.maintain()
    return shortlist.discarded


@contextmanager
def _alone(folder: Path, stop: Callable[[], bool]) -> Iterator[None]:
    """Waits for any other thread or process that is building the index."""
    handle = os.open(folder, os.O_RDONLY)
    try:
        while True:
            with suppress(BlockingIOError):
                fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            if stop():
                raise _Stopped
            time.sleep(0.1)
        yield
    finally:
        os.close(handle)


def _places(segment: "Segment", revisions: NDArray[np.int64]) -> NDArray[np.intp]:
    return np.searchsorted(segment.revisions, revisions)


def _next_run(labels: NDArray[np.int64], most: int) -> tuple[int, int]:
    """(n,) the file of each clip, or -1 -> the clips of the next file to build.

    It takes in neighbours that are not much larger, so small files are few and a clip is encoded only a few times.
    """
    edges = np.flatnonzero(np.diff(labels, prepend=-2, append=-2)).tolist()
    runs = list(pairwise(edges))
    for index, (start, end) in enumerate(runs):
        if labels[start] < 0 and (end < len(labels) or end - start >= TAIL):
            for earlier, _ in reversed(runs[:index]):
                if start - earlier > 2 * (end - start) or end - earlier > most:
                    break
                start = earlier
            return start, min(end, start + most)
    return 0, 0
