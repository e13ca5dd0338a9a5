"""Keeping a memory within its bytes, its age and the disk's free space, and deleting so that the space returns."""

import logging
import math
import os
import shutil
import sqlite3
import time
from collections import deque
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from rose_ros.memory import index_files, rows
from rose_ros.memory.database import FILE_NAME, PAGE, DamageError, Database, DiskError, get_meta, set_meta
from rose_ros.settings import Settings

MB = 1_000_000
DEFAULTS = Settings()
CLOCK_IS_SET = 1_600_000_000  # seconds; a board without a battery boots long before this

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


class Budget:
    """The memory keeps the limits that it was last given, and a setting left at its default never tightens them."""

    def __init__(self, database: Database, settings: Settings) -> None:
        self._database = database
        self._settings = settings
        self._largest = 0  # bytes
        self.evicted = 0  # clips that this process has deleted to stay within the limits

    @property
    def given(self) -> bool:
        return self._settings.budget_mb != DEFAULTS.budget_mb

    @property
    def limit(self) -> int:
        """Bytes."""
        if self.given:
            return int(self._settings.budget_mb * MB)
        return int(max(DEFAULTS.budget_mb, self._database.meta("budget_mb") or 0) * MB)

    @property
    def kept(self) -> int:
        """The bytes that the last writer of a clip went by. Processes that store no clips go by them too."""
        return int((self._database.meta("budget_mb") or self._settings.budget_mb) * MB)

    @property
    def floor(self) -> int:
        """Bytes of free disk."""
        stored = self._database.meta("min_free_mb")
        if self._settings.min_free_mb != DEFAULTS.min_free_mb or stored is None:
            return int(self._settings.min_free_mb * MB)
        return int(min(DEFAULTS.min_free_mb, stored) * MB)

    def remember(self, db: sqlite3.Connection) -> None:
        for name, size in (("budget_mb", self.limit), ("min_free_mb", self.floor)):
            if get_meta(db, name) != size / MB:
                set_meta(db, name, size / MB)

    def make_room(self, incoming: int = 0) -> None:
        """Deletes the oldest clips until `incoming` more bytes fit. Raises DiskError where that would be wrong."""
        folder, limit, floor = self._database.folder, self.limit, self.floor
        foreign = folder_size(folder, but=(FILE_NAME, f"{FILE_NAME}-wal", f"{FILE_NAME}-shm", index_files.PATTERN))
        if foreign > limit / 2:
            raise DiskError(
                f"{folder} holds {foreign / MB:.1f} MB of other files, which count against budget_mb "
                f"({limit / MB:g}); give the memory a folder of its own"
            )
        if incoming > limit - headroom(limit) - foreign:
            raise DiskError(f"a clip of {incoming / MB:.1f} MB does not fit budget_mb ({limit / MB:g}); raise it")
        used, reusable = self._pages()
        self._largest = max(self._largest, used)
        free = shutil.disk_usage(folder).free
        short = floor + incoming - free - reusable - self._database.log_size() if floor else 0
        # Another program that fills the disk must not be able to wipe the memory.
        hopeless = short > max(0, used - self._largest // 2)
        allowed = limit - headroom(limit) - foreign - incoming
        pages_allowed = math.inf if hopeless or short <= 0 else used - short
        while (over := max(self.taken() - allowed, self._pages()[0] - pages_allowed)) > 0:
            if not self._evict(self._oldest(over)):
                break
        if hopeless:
            raise DiskError(
                f"the disk of {folder} has {free / MB:.1f} MB free, and min_free_mb is {floor / MB:g}; "
                "recording goes on when there is space"
            )

    def expire(self) -> None:
        """Deletes the clips that are past the age limit."""
        now = int(time.time())
        if not self._settings.max_age_days or now < CLOCK_IS_SET:
            return
        with self._database.read() as db:
            oldest = now - self._settings.max_age_days * 86_400
            old = list(rows.scan(db, "number, bytes, recorded", "recorded < :oldest", {"oldest": oldest}))
        if any(recorded < CLOCK_IS_SET for _, _, recorded in old):
            with self._database.write() as db:  # their age is unknown, so it counts from now
                db.execute("UPDATE clips SET recorded = ?, open = 0 WHERE recorded < ?", (now, CLOCK_IS_SET))
        if expired := [(number, size) for number, size, recorded in old if recorded >= CLOCK_IS_SET]:
            self._evict(expired)
            self.reset()

    def reset(self) -> None:
        """After deletions that the disk did not force."""
        self._largest = 0

    def delete(self, clips: Iterable[tuple[int, int]]) -> int:
        """Deletes (number, bytes) in transactions that are small, since the log takes a copy of each wiped page."""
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
        return deleted

    def shrink(self) -> None:
        self._database.shrink(self._step())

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
        for table in ("pictures", "contents", "places"):
            with suppress(DamageError), self._database.write() as db:
                db.execute(f"DELETE FROM {table} WHERE number = ?", numbers)
        with self._database.write() as db:
            return rows.delete(db, numbers[0], tables=())

    def _evict(self, clips: list[tuple[int, int]]) -> int:
        count = self.delete(clips)
        self.evicted += count
        if count:
            with self._database.read() as db:
                index_files.prune(db, self._database.folder)
        return count

    def _pages(self) -> tuple[int, int]:
        """The bytes of the file that are in use, and those that are free."""
        with self._database.read() as db:
            pages, free = db.execute("SELECT * FROM pragma_page_count, pragma_freelist_count").fetchone()
        return (pages - free) * PAGE, free * PAGE

    def taken(self) -> int:
        """The bytes of the pages in use and of the index, or of the room that is set aside for it."""
        with self._database.read() as db:
            set_aside = index_files.set_aside(db, db.execute("SELECT count(*) FROM clips").fetchone()[0])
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
