"""The files of SigLIP's text and vision towers: found, or downloaded and converted once.

Converting takes about 1 GB and holds the interpreter for seconds, so this module is run as a process of its own for it.
"""

import subprocess
import sys
from pathlib import Path

from rose_ros.errors import RoseError
from rose_ros.features import conversions, weights

GRAPH_VERSION = 1  # raise it with any change to graph.py or onnx_graph.py, so that cached conversions are made again
DIGEST = weights.PINS[weights.SIGLIP].digests[weights.FILE][: weights.SHORT]
NAMES = [f"siglip-{tower}-{DIGEST}-int8-v{GRAPH_VERSION}.onnx" for tower in ("text", "vision")]


def find_towers(folder: str, progress: weights.Progress | None = None) -> list[Path]:
    """Text, then vision. With a `folder` it never connects."""
    found = [path for name in NAMES if (path := conversions.find(name, folder))]
    if len(found) == len(NAMES):
        return found
    if folder:
        raise RoseError(f"{folder} has no sound copy of the model for words: {weights.CURE}")
    source, targets = weights.fetch(weights.SIGLIP, progress=progress), list(map(conversions.cached, NAMES))
    done = subprocess.run([sys.executable, "-m", __name__, source, *targets], capture_output=True, text=True)
    if done.returncode:
        cause = done.stderr.strip().rpartition("\n")[2] or f"ended with code {done.returncode}"
        raise RoseError(f"cannot convert {weights.SIGLIP} into {targets[0].parent} ({cause}): {weights.CURE}")
    return targets


def are_at_hand() -> bool:
    """Whether words need neither a download nor a conversion."""
    return all(conversions.find(name, "") for name in NAMES) and bool(weights.cached(weights.SIGLIP, weights.PIECES))


def convert(source: str, *targets: str) -> None:
    from safetensors import safe_open

    from rose_ros.features.words import graph

    for target, build, tower in zip(targets, (graph.text, graph.vision), ("text", "vision"), strict=True):
        with safe_open(source, "numpy") as file:
            tensors = {name: file.get_tensor(name) for name in file.keys() if name.startswith(tower)}  # noqa: SIM118
        model = build(tensors)
        conversions.write(Path(target), model + conversions.seal(model))


if __name__ == "__main__":
    convert(*sys.argv[1:])
