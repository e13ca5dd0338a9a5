"""The index of a large memory: estimates of every clip's error, and the upkeep that follows additions and deletions.

It is only ever a cache. A clip that no sound file covers has no estimate, and is scored exactly.
"""

import fcntl
import logging
import os
import shutil
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from rose_ros.errors import RoseError
from rose_ros.features import monochrome_of
from rose_ros.features.protocol import Flags, Query
from rose_ros.index.runs import UNCOVERED, due, next_run
from rose_ros.memory import index_files
from rose_ros.memory.budget import folder_size, headroom
from rose_ros.memory.database import DamageError, get_meta
from rose_ros.memory.store import Memory
from rose_ros.models import make_model
from rose_ros.models.omp import residuals
from rose_ros.models.protocol import ClipModel
from rose_ros.records import Arrays, Floats

if TYPE_CHECKING:
    from rose_ros.index.segment import Segment

FILE_CLIPS, FILE_ATOMS = 4_000, 1_200_000  # about the most, which bounds the time and memory of one step of upkeep
TAIL = 24  # new clips that may wait for a file
SIZED = 64  # clips that are read to tell how many fill a file
LIVE = 0.9  # of a file's atoms: with fewer still in the memory, it is copied without the rest to return the space
PROBED = 5_000_000  # atoms that the parts of a query look through between them,
LEAST_SHARE, MOST_SHARE = 0.02, 0.1  # with each within these shares of all
USUAL = 0.8  # the quantile of a part's products with clips, under which none is believed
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
        atoms = max(1, sum(segment.sizes.sum() for segment, _ in covers))
        share = np.clip(PROBED / len(query.parts) / atoms, LEAST_SHARE, MOST_SHARE)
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
        nearest, sizes = np.zeros((len(parts), len(revisions)), np.float32), np.zeros(len(revisions), np.int64)
        for segment, mine in covers:
            with self._skipping(segment.path):
                places = _places(segment, revisions[mine])
                nearest[:, mine] = segment.similarities(parts, shares, colourless)[:, places]
                sizes[mine] = segment.sizes[places].clip(1)
        known = sizes > 0
        if known.any():
            # A low value mostly means that the clip's nearest atom was in a list that was not read. Clips count by
            # their atoms, since of a small one there is often none in the lists that were.
            some = np.searchsorted(sizes.cumsum(), np.linspace(1, sizes.sum(), 2_000))
            usual = np.quantile(nearest[:, some], USUAL, axis=1, keepdims=True)
            np.maximum(nearest, usual, out=nearest)
        return known, nearest[:, known].clip(0, 0.99)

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
        if stop():
            raise _Stopped
        wipes = self._memory.forgetting.wipes
        revisions, numbers, _, _ = self._memory.catalogue()
        revisions = revisions[revisions <= newest]
        covers = [cover for cover in self._covers(revisions) if len(cover[1])]
        for path in index_files.every_file(self._memory.folder) - {segment.path for segment, _ in covers}:
            path.unlink(missing_ok=True)
        labels, sizes = np.full(len(revisions), UNCOVERED), np.zeros(len(revisions))
        for label, (segment, mine) in enumerate(covers):
            places = _places(segment, revisions[mine])
            sizes[mine] = segment.sizes[places]
            if segment.outdated:
                continue
            labels[mine] = label
            if sizes[mine].sum() < LIVE * segment.sizes.sum():
                self._shed(segment, places, wipes)
                return True

        labels = labels[: due(labels, TAIL)]
        if len(new := np.flatnonzero(labels == UNCOVERED)[:FILE_CLIPS]):
            sizes[new] = self._sizes(numbers[new])
        start, end = next_run(labels, np.maximum(sizes[: len(labels)] / FILE_ATOMS, 1 / FILE_CLIPS))
        old = [segment.path for segment, mine in covers if mine[0] < end and mine[-1] >= start]
        if start == end or not self._fits(round(sizes[start:end].sum() * index_files.ATOM_BYTES), old):
            return False
        pieces = self._build(revisions[start:end], numbers[start:end], stop)
        if not pieces or not self._fits(sum(map(len, pieces)), old):
            return False
        self._commit(old, revisions[start:end].tolist(), pieces, wipes)
        return True

    def _shed(self, segment: "Segment", places: NDArray[np.intp], wipes: int) -> None:
        """Copies a file with only these clips. Its centres still owe something to the others, so its name keeps its
        first and last revision, by which `forget` finds it."""
        pieces = []
        with self._skipping(segment.path):
            pieces = segment.keeping(places)
        span = index_files.listing(self._memory.folder, self._memory.database.meta("uid")).get(segment.path)
        if pieces and span:
            self._commit([segment.path], [span[0], *segment.revisions[places[1:-1]].tolist(), span[1]], pieces, wipes)

    def _sizes(self, numbers: NDArray[np.int64]) -> NDArray[np.float64]:
        """About how many atoms each clip has, going by a few of them."""
        places = np.unique(np.linspace(0, len(numbers) - 1, SIZED).astype(int))
        sizes = [0 if (atoms := self._atoms(number)) is None else len(atoms) for number in numbers[places]]
        return np.interp(np.arange(len(numbers)), places, sizes)

    def _stored(self, number: int) -> Arrays | None:
        return next((arrays for _, arrays in self._memory.arrays([int(number)]).values()), None)

    def _atoms(self, number: int) -> Floats | None:
        return self._model.atoms(arrays) if (arrays := self._stored(number)) else None

    def _build(self, revisions: NDArray[np.int64], numbers: NDArray[np.int64], stop: Callable[[], bool]) -> list[bytes]:
        from rose_ros.index.segment import build

        monochrome = monochrome_of(identity.preset) if (identity := self._memory.identity) else None

        def number(place: int) -> int:
            if stop():
                raise _Stopped
            return int(numbers[place])

        def lacks_colour(place: int) -> bool:
            if not monochrome or "grids" not in (arrays := self._stored(number(place)) or {}):
                return False
            return bool(monochrome.in_clip(self._model, arrays).mean() >= COLOURLESS)

        return build(revisions.tolist(), lambda place: self._atoms(number(place)), lacks_colour)

    def _commit(self, old: list[Path], revisions: list[int], pieces: list[bytes], wipes: int) -> None:
        # A `forget` either ends before this, or finds the file and deletes it.
        with self._memory.database.write() as db:
            if self._memory.forgetting.wipes == wipes:
                self._replace(old, index_files.name(get_meta(db, "uid"), revisions), pieces)

    def _replace(self, old: list[Path], name: str, pieces: list[bytes]) -> None:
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
