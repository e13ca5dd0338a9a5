"""Fits the PCA-whitening that the `paper` preset ships, on the keyframes of unlabelled videos.

    python benchmarks/fit_whitening.py WALK/walk.mp4 DEV/clips/*.mp4

A new whitening changes the preset's fingerprint, so memories made with the old one are refused.
"""

from pathlib import Path

import numpy as np
import typer

from rose_ros import threads
from rose_ros.bench.corpus import keyframes
from rose_ros.cli.terminal import progress_bar
from rose_ros.features.paper.front_end import Proposals
from rose_ros.features.paper.whitening import SHIPPED, Whitening
from rose_ros.settings import Settings

EVERY = 5  # boxes; those of one frame overlap too much for all to be worth their memory


def main(videos: list[Path], out: Path = SHIPPED) -> None:
    settings = Settings()
    threads.limit(settings.threads)
    proposals, pooled = Proposals(settings), []
    with progress_bar("Describing") as update:
        for done, video in enumerate(videos, 1):
            pooled += [proposals(image)[0][::EVERY].copy() for clip in keyframes(video, settings) for image in clip]
            update(done, len(videos))
    rows = np.concatenate(pooled)
    Whitening.fit(rows).save(out)
    print(f"Fitted on {len(rows):,} boxes of {len(pooled):,} keyframes; wrote {out}")


if __name__ == "__main__":
    typer.run(main)
