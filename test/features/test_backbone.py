import os
import subprocess
import sys

import numpy as np
import pytest
import timm
import torch

from rose_ros import Rose, RoseError, Settings
from rose_ros.demo import footage
from rose_ros.features import weights
from rose_ros.features.dino.backbone import MEAN, SPREAD, Backbone
from rose_ros.pixels import resize
from rose_ros.vectors import unit

IMAGE = resize(footage.scene("garage"), 280, 196)


@pytest.fixture(scope="module")
def oracle():
    overlay = {"file": str(weights.fetch(weights.DINO))}
    name = weights.DINO.removeprefix("timm/")
    model = timm.create_model(name, pretrained=True, pretrained_cfg_overlay=overlay, dynamic_img_size=True).eval()
    with torch.inference_mode():
        return model.forward_features(torch.from_numpy((IMAGE - MEAN[:3]) / SPREAD[:3]).permute(2, 0, 1)[None])[
            0
        ].numpy()


@pytest.mark.parametrize(("precision", "least"), [("fp32", 0.99999), ("fp16", 0.999), ("int8", 0.98)])
def test_tokens_agree_with_timm_in_every_precision(oracle, precision, least, tmp_path, monkeypatch):
    weights_folder = tmp_path / "weights"
    weights.export(weights_folder)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    backbone = Backbone(Settings(device="cpu", weights=str(weights_folder)), precision)
    (tokens,) = backbone.run([backbone.patches(IMAGE)])
    assert (unit(tokens.patches) * unit(oracle[1:])).sum(axis=1).mean() > least
    assert unit(tokens.summary) @ unit(oracle[0]) > least


def test_a_batch_as_on_a_gpu_keeps_images_apart_and_in_order():
    backbone = Backbone(Settings(device="cpu"))
    inputs = [backbone.patches(image) for image in (IMAGE[:70, :70], IMAGE[70:140, 140:210], IMAGE[:84, :56])]
    singly = unit(np.array([tokens.summary for tokens in backbone.run(inputs)]))
    backbone.on_gpu = True
    batched = unit(np.array([tokens.summary for tokens in backbone.run(inputs)]))
    assert ((singly @ batched.T > 0.9) == np.eye(3)).all()


def test_exported_weights_run_with_no_cache_no_hub_client_and_no_torch(tmp_path, videos):
    weights.export(tmp_path / "weights")
    script = f"""
import sys
from rose_ros import Rose
assert Rose("memory", weights="weights").index({str(videos["park"])!r}).clips == 1
assert not {{"torch", "onnx", "huggingface_hub", "sklearn"}} & set(sys.modules)
"""
    empty = {"HF_HOME": str(tmp_path / "none"), "XDG_CACHE_HOME": str(tmp_path / "none")}
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=os.environ | empty, check=True)
    assert not (tmp_path / "none").exists()


def test_missing_weights_name_the_command_that_gets_them(tmp_path):
    with pytest.raises(RoseError, match="rose weights FOLDER"):
        Rose(tmp_path, weights=str(tmp_path)).teach("cup", footage.thing("cup"))
