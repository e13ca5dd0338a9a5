"""How ranking, recording, start-up, resident memory and disk grow with the memory, beside a FAISS flat scan.

    rose index CLIPS... --memory SEED
    python benchmarks/growth.py SEED PHOTOS... [--sizes 100 1000 10000 100000]

`large_memory.py` says how the clips are made from SEED's; every third photo is a rare object. Times are CPU time on
one thread, with the files in the page cache. Only the first 1,000 clips have pictures, and 100,000 take 24 GB.
"""

import argparse
import json
import multiprocessing
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import psutil
from large_memory import ASKED, CAMERAS, CLIP_S, FLOOR_M, ROOMY, TOP, Maker, exact_errors, prepared, recall, timed

from rose_ros.api import Rose
from rose_ros.memory import Memory
from rose_ros.memory.budget import MB, folder_size, headroom
from rose_ros.records import SECOND, Near, Scope
from rose_ros.search.ranking import Ranker
from rose_ros.settings import Settings

PICTURED, WHOLE = 1_000, 10_000  # clips: up to which they have pictures; and up to which the flat scan is run


def flat_scan(memory, model, numbers, query):
    """FAISS's time for each part's 100 nearest atoms, as shipped and when told to use BLAS. Loading is not timed."""
    import faiss

    index, usual = faiss.IndexFlatIP(query.parts.shape[1]), faiss.cvar.distance_compute_blas_threshold
    times = {"faiss_flat_ms": 0.0, "faiss_flat_blas_ms": 0.0}
    for first in range(0, len(numbers), 1_000):  # a gigabyte at a time
        index.reset()
        for number in numbers[first : first + 1_000]:
            index.add(model.atoms(memory.arrays([number])[number][1]))
        for name, threshold in zip(times, (usual, 1), strict=True):
            faiss.cvar.distance_compute_blas_threshold = threshold
            times[name] += timed(lambda parts: index.search(parts, 100), [query.parts])[0]
    faiss.cvar.distance_compute_blas_threshold = usual
    return {name: round(value) for name, value in times.items()}


def ranking(ranker, queries, exact, now):
    figures, few = {}, queries[:6]
    recall(ranker, queries, exact, 1)  # reads and verifies the lists
    figures["rank_ms"], figures["recall"] = recall(ranker, queries, exact)
    scopes = {
        "last_10_minutes_ms": Scope(since=now - 600 * SECOND),
        "within_1_m_ms": Scope(near=Near(FLOOR_M / 2, FLOOR_M / 2, 1.0)),
        "one_camera_of_4_ms": Scope(camera=CAMERAS[0]),
    }
    for name, scope in scopes.items():  # a new scope for each query, as the last one is cached
        asked = [(replace(query), replace(scope, until=now + n)) for n, query in enumerate(few)]
        figures[name] = timed(lambda pair: ranker.rank(*pair, ASKED), asked)[0]
    limits = zip(few, np.sort(list(exact.values()), axis=0)[TOP], strict=False)
    figures["newest_ms"] = timed(lambda pair: ranker.newest(pair[0], Scope(), 5, pair[1]), limits)[0]
    return figures


def search_process(folder, photos, upkeep):
    """In a new process: everything from Python's start to the first answer, then a ranking for each photo."""
    with Rose(folder) as rose:
        model, figures = rose.pipeline.model, {}
        ranker = Ranker(rose.memory, model)
        for photo in photos:
            ranker.rank(*prepared(rose.pipeline.front_end, [photo]), Scope(), ASKED)
            figures.setdefault("restart_s", round(time.process_time(), 2))
        figures["resident_mb"] = round(psutil.Process().memory_info().rss / MB)
        if upkeep:
            sorted(Path(folder).glob("index/*"), key=lambda path: path.stat().st_size)[-1].unlink()
            Path("/proc/self/clear_refs").write_text("5")  # resets the peak
            ranker.maintain()
            peak = next(line for line in Path("/proc/self/status").read_text().splitlines() if "VmHWM" in line)
            figures["resident_in_upkeep_mb"] = round(int(peak.split()[1]) * 1024 / MB)
    return figures


def restart(folder, photos, upkeep=False):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(search_process, folder, photos[:4], upkeep).result()


def recording(maker, folder):
    """Ten clips added; then ten more at the budget, each of which evicts the oldest."""
    fresh = [maker.recording(pictures=True) for _ in range(21)]
    with Memory(folder, ROOMY) as memory:
        add_ms = timed(memory.put, fresh[:10])[0]
        full = memory.budget.taken()
    limit = full + headroom(full * 8 // 7)
    with Memory(folder, Settings(budget_mb=limit / MB)) as memory:
        memory.put(fresh[10])
        evict_ms = timed(memory.put, fresh[11:])[0]
        return {"add_ms": add_ms, "add_and_evict_ms": evict_ms, "evicted": memory.budget.evicted}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seed", type=Path)
    parser.add_argument("photos", type=Path, nargs="+")
    parser.add_argument("--sizes", type=int, nargs="+", default=[100, 1_000, 10_000])
    options = parser.parse_args()
    with Rose(options.seed) as rose, tempfile.TemporaryDirectory() as scratch:
        queries = prepared(rose.pipeline.front_end, options.photos)
        model, maker, folder = rose.pipeline.model, Maker(rose.memory, queries[::3]), Path(scratch) / "memory"
        exact = {}
        for size in sorted(options.sizes):
            with Memory(folder, ROOMY) as memory:
                maker.grow(memory, size, pictures=size <= PICTURED)
                ranker, numbers = Ranker(memory, model), memory.catalogue()[1].tolist()
                index_ms = timed(Ranker.maintain, [ranker])[0] / (size - len(exact))
                exact = exact_errors(ranker, queries, exact)
                figures = {"clips": size, "index_a_clip_ms": round(index_ms, 1)}
                figures |= ranking(ranker, queries, exact, now=maker.made * CLIP_S * SECOND)
                if size <= WHOLE:
                    figures |= flat_scan(memory, model, numbers, queries[0])
            figures |= {"disk_mb": folder_size(folder) // MB, "index_mb": folder_size(folder / "index") // MB}
            figures |= restart(folder, options.photos, upkeep=size >= WHOLE)
            print(json.dumps(figures | recording(maker, folder)), flush=True)


if __name__ == "__main__":
    main()
