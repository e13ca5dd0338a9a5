"""Joining memories."""

import logging
import math
import shutil
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

from rose_ros.errors import RoseError
from rose_ros.memory import index_files, rows
from rose_ros.memory.budget import MB
from rose_ros.memory.database import DamageError, set_meta
from rose_ros.memory.objects import key_of
from rose_ros.memory.store import Memory

SPARE = 1.25  # a memory's files against its clips' own bytes: pages and the log

log = logging.getLogger(__name__)


def merge(
    target: Memory, sources: Sequence[Memory | str | Path], progress: Callable[[int, int], None] | None = None
) -> int:
    """Copies the clips and objects that `target` lacks, and says how many clips. `progress` gets (done, total).

    Nothing is evicted to make room, and no clip is copied that any of the memories has forgotten. A damaged clip is
    skipped, and noted in its source's `damaged`.
    """
    with ExitStack() as opened:
        memories = [each if isinstance(each, Memory) else opened.enter_context(Memory(each)) for each in sources]
        return _merge(target, memories, progress)


def _merge(target: Memory, memories: Sequence[Memory], progress: Callable[[int, int], None] | None) -> int:
    for source in memories:
        source.database.require()
    identities = [identity for source in memories if (identity := source.identity)]
    for identity in identities:
        for memory in (target, *memories):
            memory.verify(identity)
    forgotten = set().union(*map(_forgotten, (target, *memories)))
    wanted = [row for row in _missing(target, memories) if row[3] not in forgotten]
    _reserve(target, memories, sum(size for *_, size in wanted), len(wanted))
    if identities:
        target.adopt(identities[0])
    if inherited := forgotten - _forgotten(target):
        with target.database.write() as db:
            query = "INSERT OR IGNORE INTO forgotten SELECT :id WHERE NOT EXISTS (SELECT 1 FROM clips WHERE id = :id)"
            db.executemany(query, [{"id": clip_id} for clip_id in inherited])
    for source in memories:
        target.reviews.inherit(source.reviews)
    copied = 0
    for done, (recorded, place, number, clip_id, _) in enumerate(wanted, 1):
        source = memories[place]
        try:
            recording = source.load(clip_id)
        except DamageError as error:
            _skip(source, number, clip_id, str(error))
        except RoseError:
            if source.has(clip_id):  # otherwise it was evicted since it was listed
                raise
        else:
            copied += target.put(recording, recorded=recorded, shown=math.inf)  # which yields to a forget meanwhile
        if progress:
            progress(done, len(wanted))
    for source in memories:
        _copy_objects(target, source)
    return copied


def _forgotten(memory: Memory) -> set[str]:
    with suppress(DamageError), memory.database.read() as db:
        return {clip_id for (clip_id,) in db.execute("SELECT id FROM forgotten")}
    return set()


def _skip(source: Memory, number: int, name: str, reason: str) -> None:
    log.warning("skipping clip %s of %s: %s", name, source.folder, reason)
    source.damaged[number] = reason


def _missing(target: Memory, sources: Sequence[Memory]) -> list[tuple[int, int, int, str, int]]:
    """(recorded, source, number, ID, bytes) of clips that are new or have grown, in order of recording."""
    with target.database.read() as db:
        have = {row[0]: row[1:] for row in rows.scan(db, "id, end, held_until")}
    wanted = {}
    for place, source in enumerate(sources):
        with source.database.read() as db:
            for number in rows.lost(db):
                _skip(source, number, f"number {number}", "its row is ruined")
            columns = "id, number, recorded, end, held_until, bytes"
            for clip_id, number, recorded, end, held_until, size in rows.scan(db, columns):
                if clip_id not in have or (end, held_until) > have[clip_id]:
                    have[clip_id] = end, held_until
                    wanted[clip_id] = recorded, place, number, clip_id, size
    return sorted(wanted.values())


def _reserve(target: Memory, sources: Sequence[Memory], incoming: int, count: int) -> None:
    """Raises a budget that was not given in this call to hold everything; refuses what cannot fit."""
    if not incoming:
        return
    target.database.create()
    budget, extra = target.budget, incoming * SPARE
    free = shutil.disk_usage(target.folder).free
    if extra > free - budget.floor:
        raise RoseError(
            f"the merge needs {extra / MB:.0f} MB, but the disk of {target.folder} has {free / MB:.0f} MB free "
            f"and min_free_mb is {budget.floor / MB:g}"
        )
    clips, size = target.usage()
    index = 0
    for memory in (target, *sources):
        with memory.database.read() as db:
            index = max(index, index_files.set_aside(db, clips + count))
    needed = math.ceil(((size + incoming) * SPARE + index) / MB)
    if needed * MB > budget.limit:
        if budget.given:
            raise RoseError(f"the merged memory needs a budget_mb of {needed}, not {budget.limit / MB:g}")
        with target.database.write() as db:
            set_meta(db, "budget_mb", needed)
        log.warning("the budget of %s is now %d MB, to hold all clips", target.folder, needed)


def _copy_objects(target: Memory, source: Memory) -> None:
    """The target's own objects win. Watches are a robot's own affair and are not copied."""
    known = {key_of(taught.name) for taught in target.objects.list()}
    for taught in source.objects.list():
        if key_of(taught.name) not in known:
            try:
                target.objects.put(taught.name, source.objects.get(taught.name))
            except DamageError as error:
                log.warning("skipping an object of %s: %s", source.folder, error)
