"""Finding pretrained weights: a given folder, else the Hugging Face cache, else a download."""

from pathlib import Path

from rose_ros.errors import RoseError

FILE = "model.safetensors"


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


def _path_in(folder: str | Path, hub_name: str) -> Path:
    return Path(folder).expanduser() / f"{hub_name.rpartition('/')[2]}.safetensors"
