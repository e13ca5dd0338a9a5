"""Whole calls of /rose/search, and the search node's start and resident memory, beside one plain PyTorch pass.

    rose index CLIPS... --memory SEED
    python benchmarks/service_calls.py SEED PHOTOS... [--sizes 100 10000]

`large_memory.py` makes the clips from SEED's, with their pictures, so 10,000 take about 2 GB of scratch disk. CPU is
the node's own; wall time is the caller's, and means little on a busy machine.
The start includes teaching one object, which the first call then asks for.
"""

import argparse
import time
from pathlib import Path

import numpy as np
from large_memory import Maker
from rig import Rig, cpu_seconds, resident_mb

from rose_ros.api import Rose
from rose_ros.memory import Memory
from rose_ros.search.ranking import Ranker
from rose_ros.settings import Settings
from rose_ros.sources.photos import load_photo


def pytorch_pass_ms():
    import timm
    import torch

    torch.set_num_threads(1)
    network = timm.create_model("vit_small_patch14_dinov2.lvd142m", pretrained=True, img_size=(336, 448)).eval()
    times = []
    with torch.inference_mode():
        for _ in range(6):
            began = time.process_time()
            network.forward_features(torch.rand(1, 3, 336, 448))
            times.append(time.process_time() - began)
    return 1e3 * float(np.median(times[1:]))


def measure(rig, size, photos, peer_ms):
    node = rig.start("search")
    rig.client.teach("first", photos[:1])
    ready = cpu_seconds(node.process)
    rig.client.search(name="first")
    first = cpu_seconds(node.process)
    began = time.monotonic()
    for photo in photos:
        rig.client.search([photo])
    wall_ms, cpu_ms = (1e3 * s / len(photos) for s in (time.monotonic() - began, cpu_seconds(node.process) - first))
    print(
        f"| {size:,} | {cpu_ms:.0f} | {cpu_ms / peer_ms:.2f} | {wall_ms:.0f} | {ready:.2f} | {first - ready:.2f} | "
        f"{resident_mb(node.process):.0f} |",
        flush=True,
    )
    node.stop()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seed", type=Path)
    parser.add_argument("photos", type=Path, nargs="+")
    parser.add_argument("--sizes", type=int, nargs="+", default=[100, 10_000])
    options = parser.parse_args()
    photos, peer_ms = [load_photo(path) for path in options.photos], pytorch_pass_ms()
    print(f"One PyTorch fp32 pass at 448x336: {peer_ms:.0f} ms\n")
    print("| Clips | CPU ms a call | Passes | Wall ms a call | Start, CPU s | First call, CPU s | MB |")
    print("|---" * 7 + "|")
    with Rose(options.seed) as seed, Rig() as rig:
        maker = Maker(seed.memory, [seed.pipeline.front_end.query([photo]) for photo in photos[::3]])
        for size in [0, *sorted(options.sizes)]:
            with Memory(rig.memory, Settings(budget_mb=1e6)) as memory:
                maker.grow(memory, size, pictures=True)
                Ranker(memory, seed.pipeline.model).maintain()
            measure(rig, size, photos, peer_ms)


if __name__ == "__main__":
    main()
