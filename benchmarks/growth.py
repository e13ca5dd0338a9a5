"""How ranking, recording, start-up, resident memory and disk grow with the memory, beside a FAISS flat scan.

    rose index CLIPS... --memory SEED
    python benchmarks/growth.py SEED PHOTOS... [--sizes 100 1000 10000 100000]

`large_memory.py` says how the clips are made from SEED's; every third photo is a rare object. Times are CPU time on
one thread, with the files in the page cache. Past 10,000 clips, no pictures are stored and only 8 photos are asked.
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
from large_memory import CAMERAS, CLIP_S, FLOOR_M, Maker

from rose_ros.api import Rose
from rose_ros.memory import Memory
from rose_ros.memory.budget import MB, folder_size, headroom
from rose_ros.records import SECOND, Near, Scope
from rose_ros.search.ranking import Ranker
from rose_ros.search.views import load_views
from rose_ros.settings import Settings

ROOMY = Settings(budget_mb=1e6)
WHOLE = 10_000  # clips, up to which everything is measured
TOP = 10


def timed(call, items):
    """The mean milliseconds of CPU for each item, and the results."""
    began = time.process_time()
    results = [call(item) for item in items]
    return round((time.process_time() - began) * 1e3 / len(results), 1), results


def exact_errors(memory, model, queries, known):
    """Each clip's ID -> (queries,) errors, from every atom. `known` has those of the smaller memory."""
    parts, ends = np.concatenate([q.parts for q in queries]), np.cumsum([len(q.parts) for q in queries])
    weights = np.concatenate([q.weights for q in queries])

    def errors(clip_id):
        return np.add.reduceat(model.errors([memory.load(clip_id).arrays], parts)[0] * weights, [0, *ends[:-1]])

    return {clip.id: known[clip.id][: len(queries)] if clip.id in known else errors(clip.id) for clip in memory.clips()}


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
    ids, errors, figures = np.array(list(exact)), np.array(list(exact.values())), {}
    best = [set(ids[column[:TOP]]) for column in np.argsort(errors, axis=0).T]
    timed(lambda query: ranker.rank(query, Scope(), TOP), queries[:2])
    for count in (TOP, 40):
        figures[f"rank_{count}_ms"], found = timed(lambda query, n=count: ranker.rank(query, Scope(), n), queries)
        hits = [len(top & {one.clip.id for one in ranked}) for top, ranked in zip(best, found, strict=False)]
        figures[f"rank_{count}_recall"] = round(float(np.mean(hits)) / TOP, 3)
    scopes = {
        "last_10_minutes_ms": Scope(since=now - 600 * SECOND),
        "within_1_m_ms": Scope(near=Near(FLOOR_M / 2, FLOOR_M / 2, 1.0)),
        "one_camera_of_4_ms": Scope(camera=CAMERAS[0]),
    }
    for name, scope in scopes.items():  # a new scope for each query, as the last one is cached
        asked = [(query, replace(scope, until=2**62 + n)) for n, query in enumerate(queries[:8])]
        figures[name] = timed(lambda pair: ranker.rank(*pair, 40), asked)[0]
    limits = zip(queries[:8], np.sort(errors, axis=0)[TOP], strict=False)
    figures["newest_ms"] = timed(lambda pair: ranker.newest(pair[0], Scope(), 5, pair[1]), limits)[0]
    return figures


def search_process(folder, photos, upkeep):
    """In a new process: everything from Python's start to the first answer, then whole searches."""
    with Rose(folder) as rose:
        model, figures = rose.pipeline.model, {}
        Ranker(rose.memory, model).rank(rose.pipeline.front_end.query(load_views(photos[0])), Scope(), TOP)
        figures["restart_s"] = round(time.process_time(), 2)
        if rose.memory.exists:
            rose.search(photos[0])
            figures["whole_search_ms"] = timed(rose.search, photos)[0]
        figures["resident_mb"] = round(psutil.Process().memory_info().rss / MB)
        if upkeep:
            sorted(Path(folder).glob("index/*"), key=lambda path: path.stat().st_size)[-1].unlink()
            Path("/proc/self/clear_refs").write_text("5")  # resets the peak
            Ranker(rose.memory, model).maintain()
            peak = next(line for line in Path("/proc/self/status").read_text().splitlines() if "VmHWM" in line)
            figures["resident_in_upkeep_mb"] = round(int(peak.split()[1]) * 1024 / MB)
    return figures


def restart(folder, photos, upkeep=False):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(search_process, folder, photos[:12], upkeep).result()


def recording(maker, folder, size):
    """Ten clips added; then ten more at the budget, each of which evicts the oldest."""
    fresh = [maker.recording(pictures=size <= WHOLE) for _ in range(21)]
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
        queries = [rose.pipeline.front_end.query(load_views(photo)) for photo in options.photos]
        model, maker, folder = rose.pipeline.model, Maker(rose.memory, queries[::3]), Path(scratch) / "memory"
        print(json.dumps({"clips": 0, **restart(folder, options.photos)}), flush=True)
        exact = {}
        for size in sorted(options.sizes):
            queries = queries if size <= WHOLE else queries[:8]
            with Memory(folder, ROOMY) as memory:
                maker.grow(memory, size, pictures=size <= WHOLE)
                ranker, numbers = Ranker(memory, model), memory.catalogue()[1].tolist()
                index_ms = timed(Ranker.maintain, [ranker])[0] / (size - len(exact))
                exact = exact_errors(memory, model, queries, exact)
                figures = {"clips": size, "index_a_clip_ms": round(index_ms, 1)}
                figures |= ranking(ranker, queries, exact, now=maker.made * CLIP_S * SECOND)
                if size <= WHOLE:
                    figures |= flat_scan(memory, model, numbers, queries[0])
            figures |= {"disk_mb": folder_size(folder) // MB, "index_mb": folder_size(folder / "index") // MB}
            figures |= restart(folder, options.photos, upkeep=size >= WHOLE)
            print(json.dumps(figures | recording(maker, folder, size)), flush=True)


if __name__ == "__main__":
    main()
