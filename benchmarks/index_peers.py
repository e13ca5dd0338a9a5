"""The index beside FAISS's IVF RaBitQ, its fast-scan variant and IVF PQ fast-scan. Run with FAISS 1.16.

    rose index CLIPS... --memory SEED
    python benchmarks/index_peers.py SEED PHOTOS... [--clips 10000] [--recall 0.98]

Each takes the place of the index's files in the same ranker, so the estimates and the exact scoring are shared. FAISS
has every advantage: one index that is never changed or checked, mapped if it can be, and the quickest of its settings
that reaches the recall on these very photos. Times are CPU time on one thread, with the files in the page cache.
"""

import argparse
import json
import multiprocessing
import tempfile
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from itertools import product
from pathlib import Path

import faiss
import numpy as np
import psutil
from large_memory import ROOMY, Maker, exact_errors, prepared, recall, timed

from rose_ros.api import Rose
from rose_ros.features.protocol import Query
from rose_ros.memory import Memory
from rose_ros.memory.budget import MB, folder_size
from rose_ros.records import Clip
from rose_ros.search.ranking import Ranked, Ranker

PROBES, NEIGHBOURS = (4, 8, 16, 32, 64, 128), (500, 2_000, 8_000)  # lists, and atoms that come back for each part
SAMPLE = 32  # atoms for each list, as in our index
BATCH = 20  # clips that are added at a time


class PeerFile:
    """Answers as one `Segment` for the whole memory. An atom's ID is its clip's place."""

    def __init__(self, path, revisions):
        self.path, self.revisions = path, revisions
        self.index = faiss.read_index(str(path), faiss.IO_FLAG_MMAP)  # the fast-scan lists ignore it
        self.sizes = np.full(len(revisions), self.index.ntotal // len(revisions))
        self.colourless = np.zeros(len(revisions), bool)

    def tune(self, probes, neighbours):
        faiss.extract_index_ivf(self.index).nprobe, self.neighbours = probes, neighbours

    def similarities(self, parts, shares, colourless):
        best = np.empty((len(parts), len(self.revisions)), np.float32)
        for row, products, places in zip(best, *self.index.search(parts, self.neighbours), strict=True):
            products, places = products[places >= 0], places[places >= 0]
            row[:] = products.min(initial=1)
            np.maximum.at(row, places, products)
        return best


class Replay(Ranker):
    """Looks errors up and counts them, so that trying a setting costs only the index's time."""

    def __init__(self, memory, model, queries, exact):
        super().__init__(memory, model)
        self.columns, self.exact, self.scored = {query.digest: n for n, query in enumerate(queries)}, exact, 0

    def _score(self, asked, clips, places):
        column = self.columns[asked.query.digest]
        for place, number in zip(places.tolist(), clips[1, places].tolist(), strict=True):
            self.scored += 1
            yield place, Ranked(Clip(str(number), "", 0, 0, 0), number, self.exact[number][column])


def use(ranker, file):
    ranker._shortlist._segments = lambda: [file]
    return ranker


def build_peers(memory, model, folder):
    """Writes them, and gives each one's CPU seconds. A step that several share is run once, and counts for each."""
    spent, numbers, random = Counter(), memory.catalogue()[1].tolist(), np.random.default_rng(0)

    @contextmanager
    def charged(*names):
        began = time.process_time()
        yield
        spent.update(dict.fromkeys(names, time.process_time() - began))

    def atoms(some):
        return [model.atoms(arrays) for _, arrays in memory.arrays(some).values()]

    everyone = rabitq, rabitq_fast, pq_fast = "IVF RaBitQ", "IVF RaBitQ fast-scan", "IVF PQ fast-scan"
    with charged(*everyone):
        (count, width), metric = atoms(numbers[:1])[0].shape, faiss.METRIC_INNER_PRODUCT
        lists = 2 ** round(np.log2(count * len(numbers)) / 2)
        rotation = faiss.RandomRotationMatrix(width, width)
        rotation.init(0)
        some = numbers[:: len(numbers) // 1_000 + 1]
        sample = [random.permutation(*atoms([number]))[: lists * SAMPLE // len(some)].copy() for number in some]
        sample = rotation.apply(random.permutation(np.concatenate(sample)))
        means = faiss.Kmeans(width, lists, niter=5, spherical=True, min_points_per_centroid=1)
        means.train(sample)
        # FAISS's advice for many lists. It is four times quicker than the exact one, which the queries use.
        router = faiss.index_factory(width, f"PQ{width // 4}x4fs,RFlat", metric)
        router.train(means.centroids)
        router.add(means.centroids)
        router.k_factor = 8
    plain = {
        (rabitq, rabitq_fast): faiss.IndexIVFRaBitQ(means.index, width, lists, metric),
        (pq_fast,): faiss.IndexIVFPQ(means.index, width, lists, width // 4, 4, metric),
    }
    for names, index in plain.items():
        with charged(*names):
            index.train(sample[:5_000])
    for first in range(0, len(numbers), BATCH):
        with charged(*everyone):
            clips = atoms(numbers[first : first + BATCH])
            rows = rotation.apply(np.concatenate(clips))
            places = np.repeat(first + np.arange(len(clips)), list(map(len, clips)))
            chosen = router.search(rows, 1)[1]
        for names, index in plain.items():
            with charged(*names):
                index.add_core(len(rows), *map(faiss.swig_ptr, (rows, places, chosen)))
    signs, quantised = plain.values()
    finishing = {
        rabitq: lambda: signs,
        rabitq_fast: lambda: faiss.IndexIVFRaBitQFastScan(signs),
        pq_fast: lambda: faiss.IndexIVFPQFastScan(quantised),
    }
    for name, finish in finishing.items():
        with charged(name):
            faiss.write_index(faiss.IndexPreTransform(rotation, finish()), str(folder / name))
    return spent


def quickest(replay, file, queries, goal, clip_ms):
    """The setting with the least time among those that reach the goal, or else the one with the best recall."""
    tried = {}
    for setting in product(PROBES, NEIGHBOURS):
        file.tune(*setting)
        replay.scored = 0
        milliseconds, found = recall(use(replay, file), queries, replay.exact)
        tried[setting] = -min(found, goal), milliseconds + clip_ms * replay.scored / len(queries)
    return min(tried, key=tried.get)


def measure(folder, stored, exact, path, setting):
    """In a new process. Resident memory is what the rankings add, with and without the pages of mapped files."""
    faiss.omp_set_num_threads(1)
    with Rose(folder) as rose:
        queries = [rose.pipeline.front_end.prepare(Query.from_arrays(arrays)) for arrays in stored]
        ranker, (revisions, numbers, _, _) = Ranker(rose.memory, rose.pipeline.model), rose.memory.catalogue()
        ranker.score(queries[0], numbers[:8].tolist())
        before = psutil.Process().memory_info()
        if setting:
            (file := PeerFile(path, revisions)).tune(*setting)
            use(ranker, file)
        index_ms = [timed(lambda query: ranker._shortlist.estimate(query, revisions), queries)[0] for _ in range(2)]
        rank_ms, found = recall(ranker, queries, exact)
        after = psutil.Process().memory_info()
    resident, mapped = after.rss - before.rss, after.shared - before.shared
    sizes = {"resident_mb": round(resident / MB), "unmapped_mb": round((resident - mapped) / MB)}
    return {"recall": found, "rank_ms": rank_ms, "index_ms": index_ms[1], **sizes}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seed", type=Path)
    parser.add_argument("photos", type=Path, nargs="+")
    parser.add_argument("--clips", type=int, default=10_000)
    parser.add_argument("--recall", type=float, default=0.98)
    options = parser.parse_args()
    faiss.omp_set_num_threads(1)
    with Rose(options.seed) as rose, tempfile.TemporaryDirectory() as name:
        queries, model, scratch = prepared(rose.pipeline.front_end, options.photos), rose.pipeline.model, Path(name)
        with Memory(scratch / "memory", ROOMY) as memory:
            Maker(rose.memory, queries[::3]).grow(memory, options.clips, pictures=False)
            ranker, (revisions, numbers, _, _) = Ranker(memory, model), memory.catalogue()
            exact = exact_errors(ranker, queries, {})
            clip_ms = timed(lambda query: ranker.score(query, numbers[:40].tolist()), queries)[0] / 40
            rows = {"ours": (timed(Ranker.maintain, [ranker])[0] / 1e3, folder_size(memory.folder / "index"), ())}
            replay = Replay(memory, model, queries, exact)
            for peer, seconds in build_peers(memory, model, scratch).items():
                setting = quickest(replay, PeerFile(scratch / peer, revisions), queries, options.recall, clip_ms)
                rows[peer] = seconds, (scratch / peer).stat().st_size, setting
        for peer, (seconds, size, setting) in rows.items():
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
                stored = [query.to_arrays() for query in queries]  # a prepared query cannot be pickled
                figures = pool.submit(measure, memory.folder, stored, exact, scratch / peer, setting).result()
            figures |= {"disk_mb": round(size / MB), "build_a_clip_ms": round(seconds * 1e3 / options.clips, 1)}
            print(json.dumps({"index": peer, "probes_and_neighbours": setting, **figures}), flush=True)


if __name__ == "__main__":
    main()
