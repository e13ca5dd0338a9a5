"""Keeping a memory within its bytes, its age and the disk's free space, and deleting so that the space returns."""

import logging
import math
import os
import shutil
import time
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Literal, Protocol

from rose_ros.memory import index_files, rows
from rose_ros.memory.database import FILE_NAME, PAGE, DamageError, Database, DiskError, set_meta
from rose_ros.settings import Settings

MB = 1_000_000
DEFAULTS = {"budget_mb": 2_000.0, "min_free_mb": 200.0}  # of a memory that was never given any
CLOCK_IS_SET = 1_600_000_000  # seconds; a board without a battery boots long before this

Outcome = Literal["reviewed", "thinned", "evicted"]  # of a clip

log = logging.getLogger(__name__)


def size_of(files: Iterable[Path]) -> int:
    total = 0
    for file in files:
        with suppress(FileNotFoundError):
            total += file.lstat().st_size
    return total


def folder_size(folder: Path, but: tuple[str, ...] = ()) -> int:
    """Of all files that match none of the patterns."""
    files = (Path(parent, name) for parent, _, names in os.walk(folder) for name in names)
    return size_of(file for file in files if not any(map(file.match, but)))


def headroom(limit: int) -> int:
    """The bytes of a budget that are left for SQLite's log."""
    return min(limit // 8, 8 * MB)


class Thinner(Protocol):
    """Knows which footage is repeated. Both methods take the bytes that the memory's clips have now."""

    def thin(self, size: float) -> Outcome | None: ...

    def prepare(self, size: float) -> None: ...


class Budget:
    """The memory keeps the limits that it was last given. Clips are deleted only for a limit in these settings, or
    once `rolling` is set, as the live recorder does."""

    def __init__(self, database: Database, settings: Settings) -> None:
        self._database = database
        self._settings = settings
        self.rolling = False
        self.evicted = 0  # clips that this process has deleted to stay within the limits
        self.thinned = 0  # times that it has dropped a clip's repeated keyframes instead
        self.thinner: Thinner | None = None
        # Is told before most of the memory is deleted, and may raise to prevent it.
        self.confirm: Callable[[str], None] = partial(log.warning, "%s")
        self._before: int | None = None  # clips, before the first eviction
        self._confirmed = False

    @property
    def given(self) -> bool:
        return self._settings.budget_mb is not None

    @property
    def limit(self) -> int:
        """Bytes."""
        return self._bytes("budget_mb")

    @property
    def floor(self) -> int:
        """Bytes of free disk."""
        return self._bytes("min_free_mb")

    def remember(self) -> None:
        """Stores the limits that were given."""
        for name in DEFAULTS:
            if (given := getattr(self._settings, name)) not in (None, self._database.meta(name)):
                with self._database.write() as db:
                    set_meta(db, name, given)

    def make_room(self, incoming: int = 0) -> None:
        """Drops repeats, then the oldest clips, until `incoming` more bytes fit. DiskError if that would be wrong."""
        folder, limit, floor = self._database.folder, self.limit, self.floor
        foreign = folder_size(folder, but=(FILE_NAME, f"{FILE_NAME}-wal", f"{FILE_NAME}-shm", index_files.PATTERN))
        if foreign > limit / 2:
            raise DiskError(
                f"{folder} holds {foreign / MB:.1f} MB of other files, which count against budget_mb "
                f"({limit / MB:g}); give the memory a folder of its own"
            )
        allowed = limit - headroom(limit) - foreign - incoming
        if allowed < 0:
            raise DiskError(f"a clip of {incoming / MB:.1f} MB does not fit budget_mb ({limit / MB:g}); raise it")
        if self.taken() > allowed and not (self.rolling or self.given):
            raise DiskError(
                f"the memory {folder} has filled its budget of {limit / MB:g} MB, and nothing was deleted; use another "
                "folder, or give budget_mb: a larger one, or this one to delete repeated footage and then the oldest"
            )
        (used, reusable), free = self._pages(), shutil.disk_usage(folder).free
        short = floor + incoming - free - reusable - self._database.log_size() if floor else 0
        hopeless = short > 0 and not self._may_give_up(short, used)
        pages_allowed = math.inf if hopeless or short <= 0 else used - short
        while (over := max(self.taken() - allowed, self._pages()[0] - pages_allowed)) > 0:
            self._check_share(over / self.taken(), f"keeping within {limit / MB:g} MB")
            if not (self._thin() or self._evict(self._oldest(over))):
                break
        if hopeless:
            raise DiskError(
                f"the disk of {folder} has {free / MB:.1f} MB free, and min_free_mb is {floor / MB:g}; "
                "clips can be stored again when there is space"
            )

    def prepare(self) -> None:
        """A little of the work that thinning will need, once the memory is half full. For a recorder's idle moments."""
        if self.thinner and self.taken() > self.limit / 2:
            self.thinner.prepare(self._pages()[0])

    def expire(self) -> None:
        """Deletes the clips that are past the age limit."""
        now, days = int(time.time()), self._settings.max_age_days
        if not days or now < CLOCK_IS_SET:
            return
        with self._database.read() as db:
            old = list(rows.scan(db, "number, bytes, recorded", "recorded < :oldest", {"oldest": now - days * 86_400}))
        if any(recorded < CLOCK_IS_SET for _, _, recorded in old):
            with self._database.write() as db:  # their age is unknown, so it counts from now
                db.execute("UPDATE clips SET recorded = ?, open = 0 WHERE recorded < ?", (now, CLOCK_IS_SET))
        if expired := [(number, size) for number, size, recorded in old if recorded >= CLOCK_IS_SET]:
            self._check_share(len(expired) / max(1, self._count()), f"keeping only {days:g} days")
            self._evict(expired, asked=True)

    def delete(self, clips: Iterable[tuple[int, int]], asked: bool = True) -> int:
        """Deletes (number, bytes) in transactions that are small, since the log takes a copy of each wiped page.

        What the user `asked` to have deleted does not count towards the half that a full disk may take.
        """
        used = self._pages()[0]
        waiting, deleted = deque(clips), 0
        while waiting:
            room = self._step()
            batch: list[int] = []
            while waiting and (not batch or waiting[0][1] <= room):
                number, size = waiting.popleft()
                batch.append(number)
                room -= size + PAGE
            deleted += self._delete(batch)
            if waiting and shutil.disk_usage(self._database.folder).free < 2 * headroom(self.limit):
                self.shrink()
        if asked and deleted and (largest := self._database.meta("largest")):
            freed = used - self._pages()[0]
            with self._database.write() as db:
                set_meta(db, "largest", largest - freed)
        return deleted

    def shrink(self) -> None:
        self._database.shrink(self._step())

    def _bytes(self, name: str) -> int:
        values = getattr(self._settings, name), self._database.meta(name), DEFAULTS[name]
        return int(next(value for value in values if value is not None) * MB)

    def _may_give_up(self, short: int, used: int) -> bool:
        """Another program that fills the disk must not be able to wipe the memory, however often the node restarts."""
        stored = self._database.meta("largest") or 0
        if not (self.rolling or self._settings.min_free_mb is not None) or short > used - max(stored, used) // 2:
            return False
        if used > stored:
            with self._database.write() as db:
                set_meta(db, "largest", used)
        return True

    def _check_share(self, share: float, cause: str) -> None:
        """Calls `confirm`, once, if deleting that share of the clips takes most of those that were there."""
        count = self._count()
        self._before = count if self._before is None or self.rolling else self._before
        going = min(self._before, round(share * count) + (0 if self.rolling else self.evicted))
        if going > self._before / 2 and not self._confirmed:
            self.confirm(f"{cause} deletes about {going:,} of the {self._before:,} clips in {self._database.folder}")
            self._confirmed = True

    def _count(self) -> int:
        with self._database.read() as db:
            return int(db.execute("SELECT count(*) FROM clips").fetchone()[0])

    def _step(self) -> int:
        return min(headroom(self.limit) // 2, shutil.disk_usage(self._database.folder).free // 4)

    def _delete(self, numbers: list[int]) -> int:
        try:
            with self._database.write() as db:
                return sum(rows.delete(db, number) for number in numbers)
        except DamageError:
            if len(numbers) > 1:
                return sum(self._delete([number]) for number in numbers)
        # SQLite cannot free pages whose chain is broken. Leaving them lets eviction get past this clip.
        log.warning("a damaged clip in %s could not be wiped; run `rose check`", self._database.folder)
        for table in rows.PARTS:
            with suppress(DamageError), self._database.write() as db:
                db.execute(f"DELETE FROM {table} WHERE number = ?", numbers)
        with self._database.write() as db:
            return rows.delete(db, numbers[0], tables=())

    def _evict(self, clips: list[tuple[int, int]], asked: bool = False) -> int:
        count = self.delete(clips, asked)
        self.evicted += count
        if count:
            self._prune()
        return count

    def _thin(self) -> bool:
        """False if no repeat can be dropped. Deleting the oldest clip needs less of the disk, and gets past damage."""
        try:
            outcome = self.thinner.thin(self._pages()[0]) if self.thinner else None
        except (DamageError, DiskError):
            return False
        self.evicted, self.thinned = self.evicted + (outcome == "evicted"), self.thinned + (outcome == "thinned")
        if outcome in ("evicted", "thinned"):
            self._prune()
        return outcome is not None

    def _prune(self) -> None:
        with self._database.read() as db:
            index_files.prune(db, self._database.folder)

    def _pages(self) -> tuple[int, int]:
        """The bytes of the file that are in use, and those that are free."""
        with self._database.read() as db:
            pages, free = db.execute("SELECT * FROM pragma_page_count, pragma_freelist_count").fetchone()
        return (pages - free) * PAGE, free * PAGE

    def taken(self) -> int:
        """The bytes of the pages in use and of the index, or of the room that is set aside for it."""
        count = self._count()
        with self._database.read() as db:
            set_aside = index_files.set_aside(db, count)
        return self._pages()[0] + max(set_aside, size_of(index_files.every_file(self._database.folder)))

    def _oldest(self, size: float) -> list[tuple[int, int]]:
        """The first clips in order of recording that could together free `size` bytes, at the very most."""
        chosen = []
        with self._database.read() as db:
            extra = 2 * index_files.clip_bytes(db)
            for number, clip_size in rows.scan(db, "number, bytes"):
                if size <= 0:
                    break
                chosen.append((number, clip_size))
                size -= clip_size + extra
        return chosen
