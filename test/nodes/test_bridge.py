"""Debian's cv_bridge is the real thing. `scripts/test` puts it beside NumPy 1.26, in a venv inside the tests' own."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

import rose_ros

NUMPY_1 = Path(sys.prefix) / "numpy1" / "bin" / "python"
COMPARE = """
import json, types
import numpy as np
from rose_ros.nodes import bridge
from rose_ros.sources import images

differences = {}
for encoding in [*bridge.ENCODINGS, "yuv422_yuy2", "mono16"]:
    channels, depth, _ = images.LAYOUTS[encoding]
    for padding in (0, 5):
        step = 32 * channels * depth + padding
        data = bytearray(np.random.default_rng(0).bytes(24 * step))
        msg = types.SimpleNamespace(encoding=encoding, width=32, height=24, step=step, is_bigendian=0, data=data)
        difference = np.abs(bridge.decode(msg).astype(int) - images.decode(msg)).max()
        differences[f"{encoding} {padding}"] = bridge.bridges(msg), int(difference)
print(json.dumps({"numpy": np.__version__, "encodings": list(bridge.ENCODINGS), "differences": differences}))
"""


def run(python, code, *path):
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, [Path(rose_ros.__file__).parents[1], *path]))}
    return subprocess.run([python, "-c", code], env=environment, capture_output=True, text=True, check=True)


@pytest.fixture(autouse=True)
def real_cv_bridge():
    assert NUMPY_1.exists(), "run scripts/test, which installs cv_bridge"


def test_cv_bridge_and_the_built_in_decoder_give_the_same_pixels():
    result = json.loads(run(NUMPY_1, COMPARE).stdout)
    assert result["numpy"].startswith("1.26")
    assert {case for case, (bridged, _) in result["differences"].items() if bridged} == {
        f"{encoding} 0" for encoding in result["encodings"]
    }
    assert {difference for _, difference in result["differences"].values()} == {0}


def test_cv_bridge_built_for_another_numpy_is_left_alone(tmp_path):
    package = run(NUMPY_1, "import cv_bridge; print(cv_bridge.__path__[0])").stdout.strip()
    (tmp_path / "cv_bridge").symlink_to(package)
    finished = run(sys.executable, COMPARE, tmp_path)
    result = json.loads(finished.stdout)
    used = any(bridged for bridged, _ in result["differences"].values())
    assert used != ("cv_bridge does not work" in finished.stderr)
    assert not (used and result["numpy"].startswith("2"))
