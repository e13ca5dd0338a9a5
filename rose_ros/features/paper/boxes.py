"""Object proposals by Edge Boxes (Zitnick and Dollár, 2014)."""

from pathlib import Path
from typing import Any

import cv2
import numpy as np

from rose_ros.errors import RoseError
from rose_ros.features.paper.vgg import resize
from rose_ros.records import Floats, Image

COUNT = 300
SIDE = 256  # px; boxes are pooled from cells of 8 px at this size, so finer edges would only cost time
MIN_AREA = 400  # px² at SIDE
WEAK_EDGE, FULL_EDGE = 30, 200  # Sobel magnitudes: what is dropped, and what counts as a certain edge


class EdgeBoxes:
    """On the edges of a trained structured-edge model if its path is given, else on colour gradients."""

    def __init__(self, edge_model: str = "") -> None:
        if not hasattr(cv2, "ximgproc"):
            raise RoseError("this OpenCV has no Edge Boxes; replace its wheel with opencv-contrib-python-headless")
        self._detector = _load_detector(Path(edge_model).expanduser()) if edge_model else None

    def propose(self, image: Image) -> Floats:
        """-> (n, 4), 1 <= n <= COUNT: left, top, right, bottom as fractions of the frame."""
        small = resize(image, SIDE)
        edges, normals = _gradient_edges(small) if self._detector is None else _structured_edges(self._detector, small)
        finder = cv2.ximgproc.createEdgeBoxes(alpha=0.55, minScore=0.01, maxBoxes=COUNT, minBoxArea=MIN_AREA)
        boxes = np.array(finder.getBoundingBoxes(edges, normals)[0], np.float32).reshape(-1, 4)
        if not len(boxes):
            return np.array([[0, 0, 1, 1]], np.float32)
        boxes[:, :2] -= 1  # OpenCV reports corners from 1, as the MATLAB original does
        boxes[:, 2:] += boxes[:, :2]
        boxes /= np.tile(small.shape[1::-1], 2)
        return boxes.clip(0, 1)


def _load_detector(path: Path) -> Any:
    if not path.is_file():
        raise RoseError(f"edge_model is {path}, which is not a file")
    try:
        storage = cv2.FileStorage(str(path), cv2.FILE_STORAGE_READ)
        # OpenCV divides by this number unchecked, so any other YAML file would kill the process.
        if storage.getNode("options").getNode("numberOfTrees").real() >= 1:
            return cv2.ximgproc.createStructuredEdgeDetection(str(path))
    except (cv2.error, SystemError):  # the bindings wrap a constructor's error in SystemError
        pass
    raise RoseError(f"edge_model is {path}, which is not a structured-edge model in OpenCV's format")


def _structured_edges(detector: Any, image: Image) -> tuple[Floats, Floats]:
    edges = detector.detectEdges(image.astype(np.float32) / 255)
    normals = detector.computeOrientation(edges)
    return detector.edgesNms(edges, normals), normals


def _gradient_edges(image: Image) -> tuple[Floats, Floats]:
    """-> thin edges from 0 to 1 and their normals from 0 to π, both (height, width), from the strongest channel."""
    smooth = cv2.GaussianBlur(image, (0, 0), 1.0)
    across, down = cv2.Sobel(smooth, cv2.CV_16S, 1, 0), cv2.Sobel(smooth, cv2.CV_16S, 0, 1)
    channel = np.hypot(across, down).argmax(axis=2)[..., None]
    across, down = (np.take_along_axis(slope, channel, axis=2)[..., 0] for slope in (across, down))
    ridge = cv2.Canny(across, down, WEAK_EDGE, WEAK_EDGE, L2gradient=True) > 0
    edges = np.minimum(np.hypot(across, down) / FULL_EDGE, 1) * ridge
    return edges.astype(np.float32), (np.arctan2(down, across) % np.pi).astype(np.float32)
