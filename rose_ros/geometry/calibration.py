"""What a CameraInfo says of one topic's images."""

import math
import re
from typing import Any, NamedTuple

from rose_ros.geometry.distortion import FISHEYE, Coefficients
from rose_ros.transports import base_topic

RECTIFIED = re.compile(r"(?<![a-z])(rect|rectified|undistorted)(?![a-z])")  # as in image_proc's image_rect_color
FISHEYES = ("equidistant", "fisheye", "kannala_brandt")
POLYNOMIALS = ("plumb_bob", "rational_polynomial", "radtan", "")
LENGTHS = 5, 8, 12, 14  # that OpenCV takes


class Calibration(NamedTuple):
    """As a Viewpoint has them. The default is a camera that is not calibrated."""

    intrinsics: tuple[float, float, float, float] | None = None
    distortion: Coefficients = ()


def info_topic(camera: str) -> str:
    """The CameraInfo topic that belongs to an image topic."""
    namespace, slash, _ = base_topic(camera).rpartition("/")
    return f"{namespace}{slash}camera_info"


def read_calibration(topic: str, msg: Any) -> Calibration:
    """As in image_geometry: K and D hold for raw images and P for rectified ones, both within the region of interest.

    Binning changes no fraction of the image.
    """
    k, p, d = (list(map(float, getattr(msg, name, getattr(msg, name.upper(), ())))) for name in "kpd")  # K in ROS 1
    by_k = (k[0], k[4], k[2], k[5]) if len(k) == 9 and k[0] > 0 else None
    by_p = (p[0], p[5], p[2], p[6]) if len(p) == 12 and p[0] > 0 else None
    rectified = RECTIFIED.search(topic.lower()) or not by_k
    fx, fy, cx, cy = (by_p if rectified else None) or by_k or (0, 0, 0, 0)
    left, top, width, height = _window(msg)
    if not (min(fx, fy, width, height) > 0 and math.isfinite(fx + fy + cx + cy)):  # uncalibrated: all zero
        return Calibration()
    distortion = () if rectified else _coefficients(getattr(msg, "distortion_model", "").lower(), d)
    return Calibration((fx / width, fy / height, (cx - left) / width, (cy - top) / height), distortion)


def _window(msg: Any) -> tuple[int, int, int, int]:
    """A region that does not fit is from a driver that has worked it into the size and the matrices already."""
    roi = getattr(msg, "roi", None)
    if roi and 0 < roi.width <= msg.width - roi.x_offset and 0 < roi.height <= msg.height - roi.y_offset:
        return roi.x_offset, roi.y_offset, roi.width, roi.height
    return 0, 0, msg.width, msg.height


def _coefficients(model: str, values: list[float]) -> Coefficients:
    if not math.isfinite(sum(values)):
        return ()
    if model in FISHEYES:
        length = FISHEYE
    else:
        length = next((n for n in LENGTHS if n >= len(values)), 0) if model in POLYNOMIALS and any(values) else 0
    return (*values, *[0.0] * length)[:length]
