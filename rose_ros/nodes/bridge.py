"""Pixels of image messages: by cv_bridge where it works and is right, else by the library's decoder."""

import logging
import subprocess
import sys
from functools import cache
from importlib.util import find_spec
from typing import Any

import numpy as np

from rose_ros.records import Image
from rose_ros.sources import images

# cv_bridge lacks or misreads the YUV names that came later, and leaves 10- and 12-bit frames nearly black.
ENCODINGS = {"rgb8", "bgr8", "rgba8", "bgra8", "mono8", "yuv422"} | {f"bayer_{name}8" for name in images.BAYER}
PROBE = """
import types, cv2, cv_bridge
blue = types.SimpleNamespace(encoding="bgr8", width=1, height=1, step=3, is_bigendian=0, data=bytearray([9, 0, 0]))
assert cv_bridge.CvBridge().imgmsg_to_cv2(blue, "rgb8").tolist() == [[[0, 0, 9]]]
"""

log = logging.getLogger(__name__)


@cache
def working_bridge() -> Any:
    """A CvBridge, or None. It is tried in a child first, as one built for another NumPy crashes the process."""
    if find_spec("cv_bridge") is None:
        return None
    if subprocess.run([sys.executable, "-c", PROBE], capture_output=True, check=False).returncode:
        log.warning("cv_bridge does not work with NumPy %s; the built-in decoder gives the same pixels", np.__version__)
        return None
    from cv_bridge import CvBridge

    return CvBridge()


def bridges(msg: Any) -> bool:
    """Whether cv_bridge gets this message. Not all of its versions heed `step` or check the data's length."""
    if not images.is_raw(msg) or msg.encoding not in ENCODINGS or working_bridge() is None:
        return False
    tight = msg.step == msg.width * images.LAYOUTS[msg.encoding].channels and len(msg.data) == msg.step * msg.height
    return bool(tight and not msg.is_bigendian and msg.width % 2 == 0 and min(msg.width, msg.height) > 2)


def decode(msg: Any) -> Image:
    if not bridges(msg):
        return images.decode(msg)
    images.frame_bytes(msg)
    return np.asarray(working_bridge().imgmsg_to_cv2(msg, "rgb8"))
