"""Starts ONNX Runtime for a network, on the device that the settings ask for."""

import os
from collections.abc import Callable
from pathlib import Path

from rose_ros.errors import RoseError
from rose_ros.settings import Settings

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # recent releases upload usage events unless this is set before the import
import onnxruntime

CUDA = "CUDAExecutionProvider"

Model = Path | bytes


def start(model: Model, threads: int, provider: str = "CPUExecutionProvider") -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")  # idle threads leave the cores to others
    options.enable_mem_pattern = False  # a pattern is kept for every input size, without end
    return onnxruntime.InferenceSession(model, options, providers=[provider])


def start_on_gpu(model: Callable[[], Model], settings: Settings) -> onnxruntime.InferenceSession | None:
    """None where the network is to run on the CPU."""
    if settings.device != "cpu" and CUDA in onnxruntime.get_available_providers():
        session = start(model(), settings.threads, CUDA)
        if CUDA in session.get_providers():  # the GPU build falls back to the CPU by itself
            return session
    if settings.device == "cuda":
        raise RoseError(
            "device is cuda, but ONNX Runtime finds no GPU: install onnxruntime-gpu in place of onnxruntime"
        )
    return None
