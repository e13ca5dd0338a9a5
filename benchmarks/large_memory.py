"""Any number of clips made from the atoms of a small real memory, for the benchmarks of growth.

A made clip joins runs of keyframes from three real ones. Each of its atoms then trades 8 to 50 % of its values
with one of its 300 nearest real atoms, so no two are alike, and copies of one atom do not form a tight cluster. Most
objects thus recur in thousands of clips that nearly tie. The atoms that match a `rare` query are never used, so
those objects are only in the real clips, which are hidden unchanged among the first thousand.
"""

import time

import numpy as np

from rose_ros.memory import rows
from rose_ros.models.dictionary import Dictionary
from rose_ros.records import SECOND, Clip, Keyframe, Pose, Recording, Viewpoint

CLIP_S = 15
CAMERAS = ("/front", "/left", "/right", "/back")
FLOOR_M = 100  # the side of the square that the clips are spread over


class Maker:
    def __init__(self, seed_memory, rare):
        self.identity = seed_memory.identity
        self.real = [seed_memory.load(clip_id) for clip_id in sorted(clip.id for clip in seed_memory.clips())]
        self.made = 0
        self.random = np.random.default_rng(0)
        self.hidden = dict(zip(self.random.permutation(1_000).tolist(), self.real, strict=False))
        atoms = np.concatenate([Dictionary().atoms(recording.arrays) for recording in self.real])
        usable = np.ones(len(atoms), bool)
        for query in rare:
            usable[np.argsort(query.parts @ atoms.T)[:, -30:]] = False
        counts = [len(recording.arrays["codes"]) for recording in self.real]
        keyframes = np.concatenate([recording.arrays["keyframes"] for recording in self.real])
        order = np.lexsort((keyframes, np.repeat(range(len(counts)), counts)))
        order = order[usable[order]]
        self.codes = np.concatenate([recording.arrays["codes"] for recording in self.real])[order]
        blocks = np.array_split(atoms := atoms[order], len(order) // 1_000 + 1)
        self.neighbours = np.concatenate([np.argpartition(b @ atoms.T, -300)[:, -300:].astype("i4") for b in blocks])

    def recording(self, pictures):
        """The next clip."""
        n, self.made = self.made, self.made + 1
        like = self.hidden.get(n) or self.real[n % len(self.real)]
        arrays = like.arrays if n in self.hidden else like.arrays | {"codes": self._vary(len(like.arrays["codes"]))}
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
        for first in range(memory.usage()[0], count, 100):
            with memory.database.write() as db:
                memory.budget.remember(db)
                for _ in range(first, min(first + 100, count)):
                    rows.write(db, self.recording(pictures), int(time.time()))

    def _vary(self, count):
        starts = self.random.integers(len(self.codes), size=(3, 1))
        parents = (starts + np.arange(count // 3 + 1)).ravel()[:count] % len(self.codes)
        donors = self.neighbours[parents, self.random.integers(300, size=count)]
        traded = self.random.integers(256, size=(count, self.codes.shape[1]), dtype="u1") < self.random.integers(
            20, 128
        )
        own = self.codes[parents]
        return own ^ (own ^ self.codes[donors]) * traded
