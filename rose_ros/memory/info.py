"""What `rose info` says of a memory."""

import shutil
from dataclasses import dataclass

from rose_ros.memory.budget import folder_size
from rose_ros.memory.database import Database
from rose_ros.records import Identity


@dataclass(frozen=True)
class Info:
    """A memory at a glance."""

    folder: str
    format: int
    identity: Identity | None
    clips: int
    bytes: int  # of every file in the folder
    budget: int  # bytes
    free: int  # bytes on its disk
    start: int | None  # the earliest and the latest stamp
    end: int | None
    seconds: float  # of all clips together, time parked included
    cameras: dict[str, int]  # clips of each topic
    robots: dict[str, int]
    objects: int


def read_info(database: Database, identity: Identity | None, budget: int) -> Info:
    with database.read() as db:
        query = "SELECT count(*), min(start), max(held_until), total(held_until - start) / 1e9 FROM clips"
        clips, start, end, seconds = db.execute(query).fetchone()
        cameras, robots = (
            dict(db.execute(f"SELECT {name}, count(*) FROM clips WHERE {name} != '' GROUP BY {name}"))
            for name in ("camera", "robot")
        )
        objects = db.execute("SELECT count(*) FROM objects").fetchone()[0]
        (version,) = db.execute("PRAGMA user_version").fetchone()
    folder = database.folder
    free = shutil.disk_usage(next(one for one in (folder, *folder.parents) if one.exists())).free
    sizes = folder_size(folder), budget, free
    return Info(str(folder), version, identity, clips, *sizes, start, end, seconds, cameras, robots, objects)
