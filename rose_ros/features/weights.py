"""Pretrained weights: finding them, converting them once, and packing them for a robot without a network."""

import hashlib
import os
import shutil
import tempfile
from pathlib import Path

from rose_ros.errors import RoseError

DINO = "timm/vit_small_patch14_dinov2.lvd142m"
VGG = "timm/vgg16.tv_in1k"
FILE = "model.safetensors"
GRAPH_VERSION = 1  # raise it with any change to graph.py, so that cached conversions are made again


def fetch(hub_name: str, folder: str = "") -> Path:
    """The weights file of `hub_name`. Connects only when no folder is given and the cache lacks it."""
    cure = "run `rose weights FOLDER` on a machine with a network, copy FOLDER here and set `weights` to it"
    if folder:
        path = _path_in(folder, hub_name)
        if not path.is_file():
            raise RoseError(f"{path} does not exist: {cure}")
        return path

    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    cached = try_to_load_from_cache(hub_name, FILE)
    if isinstance(cached, str):
        return Path(cached)
    try:
        return Path(hf_hub_download(hub_name, FILE))
    except Exception as error:  # the hub client raises its HTTP library's errors, which differ between releases
        raise RoseError(f"cannot download {hub_name} ({type(error).__name__}): {cure}") from error


def digest(path: Path) -> str:
    checksum = hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            checksum.update(block)
    return checksum.hexdigest()[:16]


def converted(source: Path, checksum: str, precision: str) -> Path:
    """The ONNX model of the DINOv2 weights in `source`: beside them, or in the cache, where it is made once."""
    name = f"dinov2-{checksum}-{precision}-v{GRAPH_VERSION}.onnx"
    if source.with_name(name).is_file():
        return source.with_name(name)
    path = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser() / "rose_ros" / name
    if not path.is_file():
        from safetensors.numpy import load_file

        from rose_ros.features.dino import graph

        path.parent.mkdir(parents=True, exist_ok=True)
        # Written whole and then renamed: both nodes may get here at once, and the power may go.
        with tempfile.TemporaryDirectory(dir=path.parent) as scratch, (Path(scratch) / name).open("wb") as file:
            file.write(graph.build(load_file(source), precision))
            file.flush()
            os.fsync(file.fileno())
            Path(file.name).replace(path)
    return path


def export(folder: str | Path, paper: bool = False) -> list[Path]:
    """Writes all that `weights=folder` needs. `paper` adds the paper preset's VGG-16."""
    target = Path(folder).expanduser()
    target.mkdir(parents=True, exist_ok=True)
    source = fetch(DINO)
    model = converted(source, digest(source), "int8")
    files = {source: _path_in(target, DINO), model: target / model.name}
    if paper:
        files[fetch(VGG)] = _path_in(target, VGG)
    return [shutil.copyfile(original, copy) for original, copy in files.items()]


def _path_in(folder: str | Path, hub_name: str) -> Path:
    return Path(folder).expanduser() / f"{hub_name.rpartition('/')[2]}.safetensors"
