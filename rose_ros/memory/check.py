"""Verifying a memory."""

from dataclasses import dataclass, field

from rose_ros.errors import RoseError
from rose_ros.memory import rows
from rose_ros.memory.database import DamageError, DiskError
from rose_ros.memory.store import Memory


@dataclass
class Report:
    clips: int = 0  # that are sound
    problems: list[str] = field(default_factory=list)  # each with its way out
    damaged: list[str] = field(default_factory=list)  # IDs of clips

    @property
    def ok(self) -> bool:
        return not self.problems


def check(memory: Memory) -> Report:
    """Reads every byte of the clips and objects. Recording and search may go on meanwhile."""
    memory.database.require()
    report = Report()
    with memory.database.read() as db:
        ids = list(rows.scan(db, "id"))
        if lost := rows.lost(db):
            report.problems.append(f"{len(lost)} clips are damaged beyond even their IDs")
    for (clip_id,) in ids:
        try:
            memory.load(clip_id)
            report.clips += 1
        except DamageError as error:
            report.damaged.append(clip_id)
            report.problems.append(f"clip {clip_id} is damaged: {error}; `rose forget` removes it")
        except DiskError:
            raise
        except RoseError:  # evicted since it was listed
            continue
    try:
        for taught in memory.objects.list():
            try:
                memory.objects.get(taught.name)
            except DamageError as error:
                report.problems.append(str(error))
        with memory.database.read() as db:
            faults = [fault for (fault,) in db.execute("PRAGMA integrity_check(3)") if fault != "ok"]
    except DamageError as error:
        faults = [str(error.__cause__)]
    if faults:
        report.problems.append(
            f"the database's pages are damaged ({' '.join(' '.join(faults).split())}); "
            "`rose merge` copies all that is sound into a new memory"
        )
    return report
