"""Recording and searching beside plain PyTorch, all on one thread and in CPU time.

usage: python benchmarks/speed.py FOOTAGE MEMORY PHOTO...

FOOTAGE is a video or bag of a moving camera. The photos are searched for in MEMORY. A pass is DINOv2-S in fp32 at
448x336. The peer is the same zoomed search with windows everywhere: a pass, and 23 windows of 16x16 patches.
"""

import statistics
import sys
import tempfile
import time
from itertools import islice
from pathlib import Path

import numpy as np
import timm
import torch

from rose_ros import Rose, Settings, pixels
from rose_ros.demo import footage
from rose_ros.features import weights
from rose_ros.sources.finding import find_sources
from rose_ros.sources.footage import Taken
from rose_ros.sources.reading import read

PEER_WINDOWS = 23


def cpu(call, *arguments):
    began = time.process_time()
    result = call(*arguments)
    return time.process_time() - began, result


def sharp(path, size, folder):
    """10 s in which each frame is a mosaic of the footage's frames at their own size, so sharp throughout."""
    taken = (item for item in read(find_sources(path)[0], Settings()) if isinstance(item, Taken))
    frames = [pixels.resize(item.frame.decode(), 640, 480) for item in islice(taken, 350)]
    tiles = (np.array([frames[(n + 37 * k) % len(frames)] for k in range(9)]) for n in range(50))
    mosaics = (np.vstack([np.hstack(row) for row in nine.reshape(3, 3, 480, 640, 3)]) for nine in tiles)
    return footage.write_video(folder / f"{size[1]}p.mp4", (one[: size[1], : size[0]].copy() for one in mosaics))


def main(path, memory, *photos):
    torch.set_num_threads(1)
    torch.set_grad_enabled(False)
    model = timm.create_model(weights.DINO.removeprefix("timm/"), pretrained=True, dynamic_img_size=True).eval()
    whole, windows, passes = torch.randn(1, 3, 336, 448), torch.randn(PEER_WINDOWS, 3, 224, 224), []

    def beside_a_pass(call, *arguments):
        passes.append(cpu(model, whole)[0])
        return cpu(call, *arguments)

    with tempfile.TemporaryDirectory() as scratch:
        folder, runs = Path(scratch), {}
        cases = {"detail 0": (path, 0), "detail 1": (path, 1)}
        cases |= {f"{size[1]}p": (sharp(path, size, folder), 1) for size in ((1280, 720), (1920, 1080))}
        for name, (source, detail) in cases.items():
            with Rose(folder / name, detail=detail) as rose:
                rose.pipeline  # noqa: B018 (loading the network is not timed)
                runs[name] = *beside_a_pass(rose.index, source), rose.memory.info()
    with Rose(memory) as rose:
        queries = [beside_a_pass(rose.search, photo)[0] for photo in (photos[0], *photos)][1:]

    one, peer = statistics.median(passes), statistics.median(passes) + cpu(model, windows)[0]
    print(f"A pass: {1000 * one:.0f} ms; a keyframe of the peer: {1000 * peer:.0f} ms")
    for name, (seconds, report, info) in runs.items():
        rate, each = seconds / info.seconds, seconds / report.keyframes
        print(f"{name}: {1000 * rate:.0f} ms a second, {rate / one:.2f} passes;", end=" ")
        print(f"{peer / each:.1f} times cheaper than the peer; {info.bytes / info.seconds * 3.6e-3:.0f} MB an hour")
    for name, seconds in ("median", statistics.median(queries)), ("slowest", max(queries)):
        print(f"A query, {name}: {1000 * seconds:.0f} ms, {seconds / one:.2f} passes")


if __name__ == "__main__":
    main(*sys.argv[1:])
