"""Damaged copies of the real weights, in caches of their own, with a hub on this machine."""

import os
import shutil
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest
from safetensors.numpy import load_file

from rose_ros.errors import RoseError
from rose_ros.features import weights
from rose_ros.features.dino import graph
from rose_ros.features.dino.backbone import Backbone
from rose_ros.settings import Settings

PIN = weights.PINS[weights.DINO]
MOVED = "f" * 40


def cut_short(path):
    os.truncate(path, path.stat().st_size // 2)


def zero_a_part(path):
    with path.open("r+b") as file:
        file.seek(path.stat().st_size // 2)
        file.write(bytes(4096))


damages = pytest.mark.parametrize("damage", [cut_short, zero_a_part])


@pytest.fixture(scope="module")
def real():
    return weights.fetch(weights.DINO)


@pytest.fixture
def folder(tmp_path, real, monkeypatch):
    """Holds the weights and no converted model. The cache of those is empty too."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    (tmp_path / "weights").mkdir()
    shutil.copyfile(real, tmp_path / "weights" / "vit_small_patch14_dinov2.lvd142m.safetensors")
    return tmp_path / "weights"


def tokens(folder):
    backbone = Backbone(Settings(device="cpu", weights=str(folder)))
    image = np.random.default_rng(0).integers(0, 255, (28, 28, 3), np.uint8)
    return backbone.run([backbone.patches(image)])[0].patches.tolist()


class Hub(BaseHTTPRequestHandler):
    """Has `server.file` at the pinned revision, and something else on `main`."""

    def do_HEAD(self):
        pinned = f"/{PIN.revision}/" in self.path
        body = self.server.file.read_bytes() if pinned else b"other weights"
        self.send_response(200)
        self.send_header("X-Repo-Commit", PIN.revision if pinned else MOVED)
        self.send_header("ETag", PIN.digests[weights.FILE] if pinned else "e" * 64)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        return body

    def do_GET(self):
        if self.path.endswith(weights.FILE):
            self.wfile.write(self.do_HEAD())
        else:
            self.send_error(404)


@pytest.fixture
def hub(real):
    with HTTPServer(("127.0.0.1", 0), Hub) as server:
        server.file = real
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def fetch(hub, tmp_path):
    """fetch() gives the digest of the file that a new process gets, or its error."""
    script = """
from rose_ros.errors import RoseError
from rose_ros.features import weights
try:
    print(weights.digest(weights.fetch(weights.DINO)))
except RoseError as error:
    print(error)
"""
    inherited = {name: value for name, value in os.environ.items() if "proxy" not in name.lower()}
    own = {"HF_HOME": str(tmp_path), "HF_HUB_CACHE": str(tmp_path / "hub"), "HF_HUB_DISABLE_TELEMETRY": "1"}

    def run(offline=False):
        env = inherited | own | {"HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}", "HF_HUB_OFFLINE": f"{offline:d}"}
        return subprocess.check_output([sys.executable, "-c", script], env=env, text=True).strip()

    return run


def test_the_fingerprint_of_the_released_weights_stays(folder):
    assert Backbone(Settings(device="cpu", weights=str(folder))).digest == "04d27f3400d059fc"


@damages
def test_a_damaged_download_is_named_offline_and_replaced_online(fetch, tmp_path, damage):
    assert fetch() == weights.DINO_DIGEST
    (cached,) = tmp_path.glob(f"hub/*/snapshots/*/{weights.FILE}")
    damage(cached)
    refusal = fetch(offline=True)
    assert f"{cached} is damaged" in refusal and "rose weights FOLDER" in refusal
    assert fetch() == fetch(offline=True) == weights.DINO_DIGEST


@pytest.mark.parametrize("held_under", [PIN.revision, MOVED])
def test_a_cache_serves_offline_after_main_has_moved(fetch, tmp_path, real, held_under):
    cache = tmp_path / "hub" / f"models--{weights.DINO.replace('/', '--')}"
    for part in "refs", f"snapshots/{held_under}":
        (cache / part).mkdir(parents=True)
    (cache / "refs" / "main").write_text(MOVED)
    shutil.copyfile(real, cache / "snapshots" / held_under / weights.FILE)
    assert fetch(offline=True) == weights.DINO_DIGEST


def test_a_hub_that_sends_other_bytes_is_refused(fetch, hub, tmp_path):
    hub.file = tmp_path / "other"
    hub.file.write_bytes(b"other weights")
    assert "even after a new download" in fetch()


@damages
def test_damaged_weights_in_a_given_folder_are_named(folder, damage):
    (source,) = folder.iterdir()
    damage(source)
    with pytest.raises(RoseError, match=f"{source.name} is damaged.*rose weights FOLDER"):
        tokens(folder)


def test_other_weights_for_the_paper_preset_are_refused(folder, real):
    shutil.copyfile(real, folder / "vgg16.tv_in1k.safetensors")
    with pytest.raises(RoseError, match=r"vgg16\.tv_in1k\.safetensors is damaged"):
        weights.fetch(weights.VGG, str(folder))


@damages
def test_a_damaged_conversion_is_made_again_and_a_sound_one_is_kept(folder, tmp_path, damage):
    right = tokens(folder)
    (model,) = tmp_path.glob("cache/rose_ros/*")
    sound = model.read_bytes()
    damage(model)
    shutil.copy(model, folder)
    assert tokens(folder) == right and model.read_bytes() == sound
    inode = model.stat().st_ino
    assert tokens(folder) == right and model.stat().st_ino == inode


def test_a_folder_whose_conversion_has_no_hash_works_even_with_nowhere_to_write(folder, real, tmp_path, monkeypatch):
    right = tokens(folder)
    (folder / "dinov2-04d27f3400d059fc-int8-v1.onnx").write_bytes(graph.build(load_file(real), "int8"))
    (tmp_path / "a file").touch()
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "a file"))
    assert tokens(folder) == right


def test_exporting_again_mends_a_folder(folder):
    right = tokens(folder)
    for file in weights.export(folder):
        zero_a_part(file)
    weights.export(folder)
    assert tokens(folder) == right
