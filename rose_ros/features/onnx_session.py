"""Starts ONNX Runtime for a network, on the device that the settings ask for."""

import logging
import os
from collections.abc import Callable
from pathlib import Path

import numpy as np

from rose_ros.errors import RoseError
from rose_ros.settings import Settings

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # recent releases upload usage events unless this is set before the import
import onnxruntime

CUDA = "CUDAExecutionProvider"
JETSON = Path("/etc/nv_tegra_release")

Model = Path | bytes

log = logging.getLogger(__name__)


def start(model: Model, threads: int, provider: str = "CPUExecutionProvider") -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")  # idle threads leave the cores to others
    options.enable_mem_pattern = False  # a pattern is kept for every input size, without end
    # Its own fallback to the CPU prints to stdout, which may be carrying JSON.
    return onnxruntime.InferenceSession(model, options, providers=[provider], enable_fallback=False)


def start_on_gpu(model: Callable[[], Model], settings: Settings) -> onnxruntime.InferenceSession | None:
    """None where the network is to run on the CPU."""
    if settings.device == "cpu":
        return None
    if CUDA not in onnxruntime.get_available_providers():
        if settings.device == "cuda":
            raise RoseError(f"device is cuda, but this ONNX Runtime is built without CUDA; {_cure()}")
        return None
    try:
        _try_kernel()
        return _start_or_fail(model(), settings.threads)
    except RoseError:
        raise
    except Exception as error:  # ONNX Runtime's have no closer base in common
        problem = f"CUDA failed to load ({' '.join(str(error).split())[:300]})"
        if settings.device == "cuda":
            raise RoseError(f"device is cuda, but {problem}; {_cure(installed=True)}") from None
        log.warning("%s, so the network runs on the CPU; %s, or set device to cpu", problem, _cure(installed=True))
        return None


def _start_or_fail(model: Model, threads: int) -> onnxruntime.InferenceSession:
    session = start(model, threads, CUDA)
    if CUDA not in session.get_providers():  # it goes on with the CPU, and raises nothing
        raise RuntimeError("ONNX Runtime has logged which library is at fault")
    return session


def _try_kernel() -> None:
    """A build for other GPUs loads well, and fails only when something runs."""
    from onnx import TensorProto, helper

    x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, [1]) for name in "xy")
    graph = helper.make_graph([helper.make_node("Relu", ["x"], ["y"])], "trial", [x], [y])
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
    _start_or_fail(model.SerializeToString(), 1).run(None, {"x": np.ones(1, np.float32)})


def _cure(installed: bool = False) -> str:
    if JETSON.exists():
        return "on a Jetson, replace ONNX Runtime with an onnxruntime-gpu built for its JetPack, not with PyPI's"
    if installed:
        return "check that the driver, CUDA and cuDNN are those that this onnxruntime-gpu was built for"
    return "run: pip uninstall onnxruntime onnxruntime-gpu && pip install onnxruntime-gpu"
