"""A keyframe and a query beside one PyTorch pass, all on one thread and in CPU time.

usage: python benchmarks/speed.py SPLIT WALK_VIDEO
"""

import statistics
import sys
import tempfile
import time

import numpy as np
import timm
import torch

from rose_ros import Rose
from rose_ros.bench.split import load_split
from rose_ros.features import weights


def cpu(call, *arguments):
    began = time.process_time()
    result = call(*arguments)
    return time.process_time() - began, result


def main(split_folder, walk):
    split = load_split(split_folder)
    torch.set_num_threads(1)
    torch.set_grad_enabled(False)
    model = timm.create_model(weights.DINO.removeprefix("timm/"), pretrained=True, dynamic_img_size=True).eval()
    quantised = torch.ao.quantization.quantize_dynamic(model, {torch.nn.Linear})
    passes = {"PyTorch fp32": [], "PyTorch int8": [], "ONNX Runtime int8": []}

    with tempfile.TemporaryDirectory() as folder, Rose(folder) as rose:
        backbone, image = rose.pipeline.front_end.backbone, torch.randn(1, 3, 336, 448)
        peers = (
            (model, image),
            (quantised, image),
            (backbone.run, [backbone.patches(np.zeros((336, 448, 3), np.uint8))]),
        )

        def beside_peers(call, *arguments):
            for times, peer in zip(passes.values(), peers, strict=True):
                times.append(cpu(*peer)[0])
            return cpu(call, *arguments)

        indexed = {"split": [beside_peers(rose.index, split.clips[n::10]) for n in range(10)]}
        indexed["walk"] = [beside_peers(rose.index, walk)]
        queries = [beside_peers(rose.search, question.photo)[0] for question in split.questions[::8]]

    medians = {name: statistics.median(times) for name, times in passes.items()}
    print("One pass at 448x336:", ", ".join(f"{name} {1000 * seconds:.0f} ms" for name, seconds in medians.items()))
    for name, runs in indexed.items():
        keyframes, frames = sum(report.keyframes for _, report in runs), sum(report.frames for _, report in runs)
        each = sum(seconds for seconds, _ in runs) / keyframes
        ratios = ", ".join(f"{seconds / each:.1f}x {peer}" for peer, seconds in medians.items())
        print(f"A keyframe of the {name}: {1000 * each:.0f} ms, {ratios}; {keyframes / frames:.0%} of frames kept")
    usual, most = statistics.median(queries), max(queries)
    print(f"A query: {1000 * usual:.0f} ms, {usual / medians['PyTorch fp32']:.2f} passes;", end=" ")
    print(f"at most {most / medians['PyTorch fp32']:.2f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
