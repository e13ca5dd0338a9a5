"""Pretrained weights: finding and checking them, converting them once, and packing them for an offline robot."""

import hashlib
import io
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from rose_ros.errors import RoseError
from rose_ros.features import conversions

Progress = Callable[[float, int], None]  # bytes done, and in all


class Pin(NamedTuple):
    revision: str  # a commit on the hub
    digests: dict[str, str]  # by file


FILE, PIECES = "model.safetensors", "spiece.model"
DINO = "timm/vit_small_patch14_dinov2.lvd142m"
VGG = "timm/vgg16.tv_in1k"
SIGLIP = "google/siglip-base-patch16-224"
PINS = {
    DINO: Pin(
        "4610ca143709d58a633b6397a74412c2c3842454",
        {FILE: "04d27f3400d059fc0cfd7d17dd1909a75bf3ea8fb3eeb48b97cb99e57ee20081"},
    ),
    VGG: Pin(
        "b8d8aa2dd860af9233c8c67385a8097fd6c35d3f",
        {FILE: "57b026918159a6bf9faf8405c3a551903768e7138989d9c6224a14227203fad8"},
    ),
    SIGLIP: Pin(
        "7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed",
        {
            FILE: "2c63cb7d1f2e95ba501893cbb8faeb4ea9a3af295498d35097126228659c2af8",
            PIECES: "1e5036bed065526c3c212dfbe288752391797c4bb1a284aa18c9a0b23fcaf8ec",
        },
    ),
}
SHORT = 16  # hex digits of a digest in a name or a fingerprint
DINO_DIGEST = PINS[DINO].digests[FILE][:SHORT]
GRAPH_VERSION = 1  # raise it with any change to graph.py or onnx_graph.py, so that cached conversions are made again
CURE = "run `rose weights FOLDER` on a machine with a network, copy FOLDER here and set `weights` to it"


def fetch(hub_name: str, folder: str = "", file: str = FILE, progress: Progress | None = None) -> Path:
    """A pinned file of `hub_name`. Connects only when no folder is given and the cache has no sound copy."""
    if not folder:
        return _from_hub(hub_name, file, progress)
    path = _path_in(folder, hub_name, file)
    if fault := _fault(path, hub_name, file):
        raise RoseError(f"{fault}: {CURE}")
    return path


def digest(path: Path) -> str:
    return _sha256(path)[:SHORT]


def converted(source: Path, precision: str) -> Path | bytes:
    """The ONNX model of the DINOv2 weights in `source`: a sound one beside them or in the cache, or else a new one."""
    name = _model_name(precision)
    if sound := conversions.find(name, source.parent):
        return sound

    from safetensors.numpy import load_file

    from rose_ros.features.dino import graph

    model = graph.build(load_file(source), precision)
    model += conversions.seal(model)
    try:
        conversions.write(conversions.cached(name), model)
    except OSError:  # a read-only or full disk only makes each start slower
        return model
    return conversions.cached(name)


def export(
    folder: str | Path, paper: bool = False, words: bool = False, progress: Progress | None = None
) -> list[Path]:
    """Writes all that `weights=folder` needs. `paper` adds the paper preset's VGG-16, and `words` adds SigLIP."""
    target, source = Path(folder).expanduser(), fetch(DINO)
    files = {_path_in(target, DINO): source, target / _model_name("int8"): converted(source, "int8")}
    if paper:
        files[_path_in(target, VGG)] = fetch(VGG)
    if words:
        from rose_ros.features.words.towers import find_towers

        files |= {target / path.name: path for path in find_towers("", progress)}
        files[_path_in(target, SIGLIP, PIECES)] = fetch(SIGLIP, file=PIECES)
    try:
        for path, content in files.items():
            conversions.write(path, content)
    except OSError as error:
        raise RoseError(f"cannot write the weights to {target}: {error.strerror}") from None
    return list(files)


def cached(hub_name: str, file: str) -> list[Path]:
    """The copies in the hub client's cache, unchecked. Another commit may hold the pinned file too."""
    from huggingface_hub import try_to_load_from_cache

    found = (try_to_load_from_cache(hub_name, file, revision=one) for one in (PINS[hub_name].revision, "main"))
    return [Path(path) for path in found if isinstance(path, str)]


def _from_hub(hub_name: str, file: str, progress: Progress | None) -> Path:
    revision, fault = PINS[hub_name].revision, ""
    for path in cached(hub_name, file):
        if not (fault := _fault(path, hub_name, file)):
            return path

    from huggingface_hub import hf_hub_download

    bar = progress and _bar(progress)
    for force in False, True:  # unforced, the client hands back whatever its cache holds
        try:
            path = Path(hf_hub_download(hub_name, file, revision=revision, force_download=force, tqdm_class=bar))
        except Exception as error:  # the hub client raises its HTTP library's errors, which differ between releases
            cause = f"cannot download {hub_name} ({type(error).__name__})"
            raise RoseError(f"{cause}{fault and f', and {fault}'}: {CURE}") from error
        if not (fault := _fault(path, hub_name, file)):
            return path
    raise RoseError(f"even after a new download, {fault}: {CURE}")


def _bar(progress: Progress) -> Any:
    """The hub client reports to a tqdm class. This one draws nothing."""
    from tqdm import tqdm

    class Bar(tqdm):  # type: ignore[misc]
        def __init__(self, *, total: int | None = None, initial: int = 0, **_: Any) -> None:
            super().__init__(total=total, initial=initial, file=io.StringIO())

        def display(self, *_: Any, **__: Any) -> None:
            if self.total:
                progress(self.n, self.total)

    return Bar


def _fault(path: Path, hub_name: str, file: str) -> str:
    """Why `path` is not the pinned file, or nothing if it is."""
    try:
        sound = _sha256(path) == PINS[hub_name].digests[file]
    except OSError as error:
        return f"{path} cannot be read ({error.strerror})"
    return "" if sound else f"{path} is damaged, or is not the release of {hub_name} that rose_ros uses"


def _sha256(path: Path) -> str:
    checksum = hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            checksum.update(block)
    return checksum.hexdigest()


def _model_name(precision: str) -> str:
    return f"dinov2-{DINO_DIGEST}-{precision}-v{GRAPH_VERSION}.onnx"


def _path_in(folder: str | Path, hub_name: str, file: str = FILE) -> Path:
    return Path(folder).expanduser() / f"{hub_name.rpartition('/')[2]}{Path(file).suffix}"
