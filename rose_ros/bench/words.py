"""The peer for phrases: SigLIP's embedding of each whole keyframe."""

import time

import numpy as np

from rose_ros.bench.corpus import Bench, Row, cost_row, keyframes
from rose_ros.bench.split import columns
from rose_ros.errors import RoseError
from rose_ros.features.words.loader import Loader
from rose_ros.features.words.siglip import GRID

MOST_FALSE_YES = 0.15


def whole_frames(bench: Bench) -> list[Row]:
    """It has no verdict of its own, so it is given the threshold that suits it best, picked with the labels."""
    siglip, split, whole = Loader(bench.settings).get(), bench.split, np.ones((1, GRID, GRID), np.float32)
    start, frames = time.process_time(), {}
    for video in bench.each("siglip: keyframes", split.clips):
        if rows := [siglip.image(image, whole)[0] for clip in keyframes(video, bench.settings) for image in clip]:
            frames[video] = np.array(rows)
    if not frames:
        raise RoseError(f"the videos in {split.folder / 'clips'} show nothing")
    seconds = (time.process_time() - start) / sum(map(len, frames.values()))
    phrases = np.array([siglip.phrase(question.text) for question in split.questions])
    videos, cosines = list(frames), np.array([(rows @ phrases.T).max(axis=0) for rows in frames.values()]).T

    def figures(least: float) -> dict[str, float]:
        results = (
            {
                "query": question.text,
                "seen": own.max() >= least,
                "matches": [{"source": videos[n], "seen": own[n] >= least} for n in np.argsort(-own)],
            }
            for question, own in zip(split.questions, cosines, strict=True)
        )
        return columns(split, results)

    tried = map(figures, [np.inf, *cosines.max(axis=1)])
    best = max((one for one in tried if one["false_yes"] <= MOST_FALSE_YES), key=lambda one: one["yes"])
    size = sum(rows.nbytes for rows in frames.values())
    return [cost_row("SigLIP frame", split, best["mAP"], size, seconds) | best]
