"""One bound on the threads of every numerical library."""

import os

import cv2
from threadpoolctl import threadpool_limits


def limit(count: int) -> None:
    """For the whole process. ONNX Runtime takes its own bound with each session."""
    for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):  # for libraries not yet loaded
        os.environ[name] = str(count)
    threadpool_limits(count)
    cv2.setNumThreads(count)
