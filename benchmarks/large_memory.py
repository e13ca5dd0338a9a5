"""Any number of clips made from the atoms of a small real memory, for the benchmarks of growth.

A made clip joins runs of keyframes from three real ones. Each of its atoms then trades 8 to 50 % of its values
with one of its 300 nearest real atoms, so no two are alike, and copies of one atom do not form a tight cluster. Most
objects thus recur in thousands of clips that nearly tie. The atoms that match a `rare` query are never used, so
those objects are only in the real clips, which are hidden unchanged among the first thousand.
"""

import time
from dataclasses import replace

import numpy as np

from rose_ros.memory import rows
from rose_ros.models.dictionary import CODES, Dictionary
from rose_ros.recording.atom_map import AtomMap
from rose_ros.records import SECOND, Clip, Keyframe, Pose, Recording, Scope, Viewpoint
from rose_ros.search.effort import PHOTOS
from rose_ros.search.views import load_views
from rose_ros.settings import Settings

CLIP_S = 15
CAMERAS = ("/front", "/left", "/right", "/back")
FLOOR_M = 100  # the side of the square that the clips are spread over
ROOMY = Settings(budget_mb=1e6)
TOP, ASKED = 10, PHOTOS.pools[0]  # clips: the best, which are to be found; and those that a search first ranks


class Maker:
    def __init__(self, seed_memory, rare):
        self.identity, self.made, self.random = seed_memory.identity, 0, np.random.default_rng(0)
        self.real = [seed_memory.load(clip_id) for clip_id in sorted(clip.id for clip in seed_memory.clips())]
        self.hidden = {int(n): real for real, n in enumerate(self.random.permutation(1_000)[: len(self.real)])}
        marks = [AtomMap.of_clip(Dictionary(), recording.arrays) for recording in self.real]
        atoms = np.concatenate([mark.atoms for mark in marks])
        self.pool = Dictionary.quantise(atoms)  # all together, so that their codes can be mixed byte by byte
        self.starts = np.cumsum([0, *(len(mark.atoms) for mark in marks)])
        seen = np.concatenate([start + mark.regions for start, mark in zip(self.starts, marks, strict=False)])
        seen = seen[np.sort(np.unique(seen, return_index=True)[1])]  # each atom once, in order of first appearance
        matches = [np.argsort(query.parts @ atoms.T)[:, -30:] for query in rare]
        self.usable = seen[~np.isin(seen, np.concatenate(matches))]
        blocks = np.array_split(atoms := atoms[self.usable], len(atoms) // 1_000 + 1)
        self.neighbours = np.concatenate([self.usable[np.argpartition(b @ atoms.T, -300)[:, -300:]] for b in blocks])

    def recording(self, pictures):
        """The next clip."""
        n, self.made = self.made, self.made + 1
        real = self.hidden.get(n, n % len(self.real))
        like, (first, end) = self.real[real], self.starts[real : real + 2]
        codes = {name: self.pool[name][first:end] for name in CODES} if n in self.hidden else self._vary(end - first)
        arrays = like.arrays | self.pool | codes
        start, (x, y) = n * CLIP_S * SECOND, self.random.uniform(0, FLOOR_M, 2).tolist()
        keyframes = [
            Keyframe(
                start + k * SECOND // 2,
                keyframe.size,
                Viewpoint(Pose("map", "", (x + k / 5, y, 1.0), (0.0, 0.0, 0.0, 1.0))),
                keyframe.picture if pictures else b"",
            )
            for k, keyframe in enumerate(like.keyframes)
        ]
        end, camera = start + CLIP_S * SECOND, CAMERAS[n % len(CAMERAS)]
        return Recording(Clip(f"{n:016x}", camera, start, end, end, camera), keyframes, arrays)

    def grow(self, memory, count, pictures):
        """Fills `memory` up to `count` clips, in large transactions."""
        memory.adopt(self.identity)
        memory.budget.remember()
        for first in range(memory.usage()[0], count, 100):
            with memory.database.write() as db:
                for _ in range(first, min(first + 100, count)):
                    rows.write(db, self.recording(pictures), int(time.time()))

    def _vary(self, count):
        starts = self.random.integers(len(self.usable), size=(3, 1))
        places = (starts + np.arange(count // 3 + 1)).ravel()[:count] % len(self.usable)
        donors, share = self.neighbours[places, self.random.integers(300, size=count)], self.random.integers(20, 128)
        varied = {}
        for name in CODES:
            own = self.pool[name][self.usable[places]]
            traded = self.random.integers(256, size=own.shape, dtype=np.uint8) < share
            varied[name] = own ^ (own ^ self.pool[name][donors]) * traded
        return varied


def prepared(front_end, photos):
    """Their queries, as a search ranks with them."""
    return [front_end.prepare(front_end.query(load_views(photo))) for photo in photos]


def timed(call, items):
    """The mean milliseconds of CPU for each item, and the results."""
    began = time.process_time()
    results = [call(item) for item in items]
    return round((time.process_time() - began) * 1e3 / len(results), 1), results


def exact_errors(ranker, queries, known):
    """Each clip's number -> (queries,) errors, from every atom. `known` has those of a smaller memory."""
    parts, ends = np.concatenate([q.parts for q in queries]), np.cumsum([len(q.parts) for q in queries])
    weights, model = np.concatenate([q.weights for q in queries]), ranker.model
    in_colour = [query.colourless.only for query in queries if query.colourless and query.colourless.only]
    grey = [n for n, query in enumerate(queries) if query.colourless and not query.colourless.only]

    def errors(number):
        arrays = ranker.memory.arrays([number])[number][1]
        found = np.add.reduceat(model.errors([arrays], parts)[0] * weights, [0, *ends[:-1]])
        for n in range(len(queries)) if in_colour and in_colour[0].in_clip(model, arrays).any() else grey:
            found[n] = ranker.score(queries[n], [number])[0].error
        return found

    return {
        number: known[number] if number in known else errors(number) for number in ranker.memory.catalogue()[1].tolist()
    }


def recall(ranker, queries, exact, count=ASKED):
    """Milliseconds for a ranking, and the share of the exact best that is in it."""
    numbers, errors = np.array(list(exact)), np.array(list(exact.values()))
    best = [set(numbers[column[:TOP]]) for column in np.argsort(errors, axis=0).T]
    # Copies, since a ranker keeps what it knows of its last query.
    milliseconds, found = timed(lambda query: ranker.rank(replace(query), Scope(), count), queries)
    hits = [len(top & {one.number for one in ranked}) for top, ranked in zip(best, found, strict=False)]
    return milliseconds, round(float(np.mean(hits)) / TOP, 3)
