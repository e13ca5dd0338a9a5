"""Clips and queries of made-up features."""

import numpy as np

from rose_ros.features.protocol import Query
from rose_ros.models import make_model
from rose_ros.records import SECOND, Clip, Keyframe, Recording, Scope
from rose_ros.vectors import unit

CLIPS, WIDTH = 600, 120
MODEL = make_model("default", "dictionary")
KINDS = unit(np.random.default_rng(0).standard_normal((300, WIDTH), np.float32))
ALL = Scope()


def features(n):
    """24 things of common kinds, each a little different."""
    random = np.random.default_rng(n)
    return unit(random.choice(KINDS, 24) + 0.05 * random.standard_normal((24, WIDTH), np.float32))


def recording(n, like=None):
    clip = Clip(str(n), "bag", n * SECOND, n * SECOND + 1, 0, camera=f"/{n % 2}")
    return Recording(clip, [Keyframe(n * SECOND, (640, 480))], MODEL.learn(features(n if like is None else like)))


def query(n):
    return Query(features(n)[:4], np.array([0.4, 0.3, 0.2, 0.1], np.float32))


def ids(ranked):
    return [int(found.clip.id) for found in ranked]


def index(memory):
    return sorted((memory.folder / "index").glob("*"))


def exact(recordings, asked):
    return MODEL.errors([one.arrays for one in recordings], asked.parts) @ asked.weights
