"""Recording and search on a disk that really fills up or turns read-only.

    python benchmarks/full_disk.py [--rounds 100]

The disk is a 6 MB tmpfs in a mount namespace of the script's own, so it needs Linux and `unshare`, but not root.
"""

import argparse
import itertools
import json
import multiprocessing
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np

from rose_ros.features.protocol import Query
from rose_ros.memory import DiskError, Memory
from rose_ros.memory.check import check
from rose_ros.models.dictionary import Dictionary
from rose_ros.records import SECOND, Clip, Keyframe, Recording, Scope
from rose_ros.search.ranking import Ranker
from rose_ros.settings import Settings
from rose_ros.vectors import unit

MODEL = Dictionary()
SETTINGS = Settings(budget_mb=3, min_free_mb=0)  # without a floor, writes run into the disk's very end


def rows(n):
    return unit(np.random.default_rng(n).standard_normal((32, 64), np.float32))


def recording(n):
    keyframes = [Keyframe(n * SECOND + k, (640, 480), picture=os.urandom(7_000)) for k in range(16)]
    return Recording(Clip(str(n), "/camera", n * SECOND, n * SECOND + 15, 0), keyframes, MODEL.learn(rows(n)))


def finds(memory, n):
    query = Query(rows(n)[:4], np.full(4, 0.25, np.float32))
    best = Ranker(memory, MODEL).rank(query, Scope(), 1)[0].clip
    return best.id == str(n) and len(memory.picture(best.id, 15)) == 7_000


def put_and_die(folder, n):
    """Leaves a clip that is in the log alone, as a power cut can."""
    memory = Memory(folder, SETTINGS)
    with memory.database.read() as db:
        db.execute("SELECT * FROM clips")
        memory.put(recording(n))
        os.kill(os.getpid(), signal.SIGKILL)


def run(disk, rounds):
    random, serial, counts = np.random.default_rng(0), itertools.count(), Counter()
    memory, filler = Memory(disk / "memory", SETTINGS, create=True), disk / "filler"
    for trouble, state in itertools.islice(
        itertools.cycle(itertools.product(("full", "read-only"), ("running", "stopped", "killed"))), rounds
    ):
        last = next(serial)
        if state == "killed":
            memory.close()
            child = multiprocessing.get_context("fork").Process(target=put_and_die, args=(memory.folder, last))
            child.start()
            child.join()
        else:
            memory.put(recording(last))
        if state == "stopped" or trouble == "read-only":  # Linux refuses to remount under an open file
            memory.close()
        if trouble == "full":
            spare = int(random.integers(400_000)) if state == "running" else 0
            filler.write_bytes(bytes(shutil.disk_usage(disk).free - spare))
        else:
            subprocess.run(["mount", "-o", "remount,ro", disk], check=True)
        for n in itertools.islice(serial, 5):
            try:
                memory.put(recording(n))
                last = n
            except DiskError:
                counts["writes refused"] += 1
                break
        with Memory(memory.folder, SETTINGS, create=True) as restarted:
            counts["searches failed"] += (not finds(memory, last)) + (not finds(restarted, last))
        filler.unlink() if trouble == "full" else subprocess.run(["mount", "-o", "remount,rw", disk], check=True)
        counts["resumed"] += memory.put(recording(next(serial)))
        counts["stored clips lost"] += not memory.has(str(last))
        counts["checks failed"] += not check(memory).ok
    memory.close()
    return {"rounds": rounds, **counts}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=100)
    parser.add_argument("--disk", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.disk is None:
        with tempfile.TemporaryDirectory() as disk:
            again = [sys.executable, __file__, "--rounds", str(options.rounds), "--disk", disk]
            sys.exit(subprocess.run(["unshare", "--map-root-user", "--mount", *again]).returncode)
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=6m", "tmpfs", options.disk], check=True)
    print(json.dumps(run(options.disk, options.rounds)))


if __name__ == "__main__":
    main()
