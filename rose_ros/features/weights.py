"""Pretrained weights: finding and checking them, converting them once, and packing them for an offline robot."""

import hashlib
import os
import shutil
import tempfile
from pathlib import Path
from typing import NamedTuple

from rose_ros.errors import RoseError


class Pin(NamedTuple):
    revision: str  # a commit on the hub
    digest: str


DINO = "timm/vit_small_patch14_dinov2.lvd142m"
VGG = "timm/vgg16.tv_in1k"
PINS = {
    DINO: Pin(
        "4610ca143709d58a633b6397a74412c2c3842454", "04d27f3400d059fc0cfd7d17dd1909a75bf3ea8fb3eeb48b97cb99e57ee20081"
    ),
    VGG: Pin(
        "b8d8aa2dd860af9233c8c67385a8097fd6c35d3f", "57b026918159a6bf9faf8405c3a551903768e7138989d9c6224a14227203fad8"
    ),
}
SHORT = 16  # hex digits of a digest in a name or a fingerprint
DINO_DIGEST = PINS[DINO].digest[:SHORT]
FILE = "model.safetensors"
GRAPH_VERSION = 1  # raise it with any change to graph.py, so that cached conversions are made again
CURE = "run `rose weights FOLDER` on a machine with a network, copy FOLDER here and set `weights` to it"


def fetch(hub_name: str, folder: str = "") -> Path:
    """The pinned weights of `hub_name`. Connects only when no folder is given and the cache has no sound copy."""
    if not folder:
        return _from_hub(hub_name)
    path = _path_in(folder, hub_name)
    if fault := _fault(path, hub_name):
        raise RoseError(f"{fault}: {CURE}")
    return path


def digest(path: Path) -> str:
    return _sha256(path)[:SHORT]


def converted(source: Path, precision: str) -> Path | bytes:
    """The ONNX model of the DINOv2 weights in `source`: a sound one beside them or in the cache, or else a new one."""
    name = _model_name(precision)
    cached = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser() / "rose_ros" / name
    if sound := next(filter(_is_sealed, (source.with_name(name), cached)), None):
        return sound

    from safetensors.numpy import load_file

    from rose_ros.features.dino import graph

    model = graph.build(load_file(source), precision)
    model += _seal(model)
    try:
        _write(cached, model)
    except OSError:  # a read-only or full disk only makes each start slower
        return model
    return cached


def export(folder: str | Path, paper: bool = False) -> list[Path]:
    """Writes all that `weights=folder` needs. `paper` adds the paper preset's VGG-16."""
    target, source = Path(folder).expanduser(), fetch(DINO)
    files = {_path_in(target, DINO): source, target / _model_name("int8"): converted(source, "int8")}
    if paper:
        files[_path_in(target, VGG)] = fetch(VGG)
    try:
        for path, content in files.items():
            _write(path, content)
    except OSError as error:
        raise RoseError(f"cannot write the weights to {target}: {error.strerror}") from None
    return list(files)


def _from_hub(hub_name: str) -> Path:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    revision, fault = PINS[hub_name].revision, ""
    for known_as in revision, "main":  # other commits may hold the same file
        cached = try_to_load_from_cache(hub_name, FILE, revision=known_as)
        if isinstance(cached, str) and not (fault := _fault(Path(cached), hub_name)):
            return Path(cached)
    for force in False, True:  # unforced, the client hands back whatever its cache holds
        try:
            path = Path(hf_hub_download(hub_name, FILE, revision=revision, force_download=force))
        except Exception as error:  # the hub client raises its HTTP library's errors, which differ between releases
            cause = f"cannot download {hub_name} ({type(error).__name__})"
            raise RoseError(f"{cause}{fault and f', and {fault}'}: {CURE}") from error
        if not (fault := _fault(path, hub_name)):
            return path
    raise RoseError(f"even after a new download, {fault}: {CURE}")


def _fault(path: Path, hub_name: str) -> str:
    """Why `path` is not the pinned file, or nothing if it is."""
    try:
        sound = _sha256(path) == PINS[hub_name].digest
    except OSError as error:
        return f"{path} cannot be read ({error.strerror})"
    return "" if sound else f"{path} is damaged, or is not the release of {hub_name} that rose_ros uses"


def _sha256(path: Path) -> str:
    checksum = hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            checksum.update(block)
    return checksum.hexdigest()


def _seal(model: bytes | memoryview) -> bytes:
    """The model's hash as its `doc_string`: protobuf's field 6, of 64 bytes, which may simply be appended.

    A conversion's bytes depend on the versions of NumPy and onnx, so its hash cannot be pinned.
    """
    return b"\x32\x40" + hashlib.sha256(model).hexdigest().encode()


def _is_sealed(path: Path) -> bool:
    try:
        data = memoryview(path.read_bytes())
    except OSError:
        return False
    length = len(_seal(b""))
    return data[-length:] == _seal(data[:-length])


def _write(path: Path, content: Path | bytes) -> None:
    """Whole or not at all: both nodes may get here at once, and the power may go."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
        draft = Path(scratch, path.name)
        if isinstance(content, Path):
            shutil.copyfile(content, draft)
        else:
            draft.write_bytes(content)
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        draft.replace(path)


def _model_name(precision: str) -> str:
    return f"dinov2-{DINO_DIGEST}-{precision}-v{GRAPH_VERSION}.onnx"


def _path_in(folder: str | Path, hub_name: str) -> Path:
    return Path(folder).expanduser() / f"{hub_name.rpartition('/')[2]}.safetensors"
