import struct

import cv2
import numpy as np
import pytest

from rose_ros.errors import RoseError
from rose_ros.geometry import depth as grids
from rose_ros.settings import Settings
from rose_ros.sources import depth

METRES = np.array([[0, 0.5, 1.234, 9]] * 3, np.float32)
OPTICAL = (-0.5, 0.5, -0.5, 0.5)


def png(values):
    return cv2.imencode(".png", values.astype(np.uint16))[1].tobytes()


def test_every_encoding_gives_metres(ros):
    millimetres, scale = np.rint(METRES * 1000), 100 * 101
    inverse = np.where(METRES > 0, scale / METRES.clip(0.1) + 1 - scale / 10, 0)
    messages = [
        ros.raw(millimetres.astype("<u2"), "16UC1"),
        ros.raw(np.pad(millimetres, ((0, 0), (0, 3))).astype(">u2"), "16UC1", width=4, is_bigendian=1),
        ros.raw(METRES, "32FC1"),
        ros.compressed(bytes(12) + png(millimetres), "16UC1; compressedDepth png"),
        ros.compressed(struct.pack("<iff", 0, scale, 1 - scale / 10) + png(inverse), "32FC1; compressedDepth"),
    ]
    for message in messages:
        assert depth.decode(message) == pytest.approx(METRES, abs=0.01)


def test_what_is_not_depth_names_its_cause(ros, picture):
    cases = {
        "rgb8": ros.raw(picture),
        "too few": ros.raw(METRES, "32FC1", height=9),
        "RVL": ros.compressed(bytes(40), "16UC1; compressedDepth rvl"),
        "not an image": ros.compressed(bytes(40), "16UC1; compressedDepth"),
    }
    for cause, message in cases.items():
        with pytest.raises(RoseError, match=cause):
            depth.decode(message)


USUAL = {
    "/camera/camera/color/image_raw": "/camera/camera/aligned_depth_to_color/image_raw",
    "/d435/color/image_raw/compressed": "/d435/depth/image_rect_raw/compressedDepth",
    "/oak/rgb/image_raw": "/oak/stereo/image_raw",
    "/zed/zed_node/rgb/color/rect/image": "/zed/zed_node/depth/depth_registered",
    "/rgbd_camera/image": "/rgbd_camera/depth_image",
    "/gazebo/image_raw": "/gazebo/depth/image_raw",
    "/webcam/image_raw": "",
}


@pytest.mark.parametrize("camera", USUAL)
def test_a_camera_finds_its_own_depth_among_the_others(camera):
    topics = {*USUAL, *USUAL.values(), "/camera/camera/depth/image_rect_raw", "/odd"}
    assert depth.find_topic(camera, topics, Settings()) == USUAL[camera]
    assert depth.find_topic(camera, topics, Settings(depth_topic="odd")) == "/odd"
    assert depth.find_topic(camera, topics, Settings(depth=False)) == ""


def rgbd_bag(path, ros, picture, frame, links=()):
    metres = np.full((48, 64), 4000, np.uint16)
    metres[20:28, 28:36] = 1000
    entries = [("/tf_static", 0, ros.tf(0, "base_link", *link, OPTICAL)) for link in [("optical", (0, 0, 1.0)), *links]]
    entries += [(f"/cam/{name}/camera_info", 0, ros.info(64, 48, 50)) for name in ("color", "depth")]
    for time in 0, 0.2:
        image = ros.raw(metres, "16UC1", time + 0.01)
        image.header.frame_id = frame
        entries += [("/tf", time, ros.tf(time, "map", "base_link", (0.0, 0.0, 0.0)))]
        entries += [("/cam/color/image_raw", time, ros.raw(picture, time=time)), ("/cam/depth/image_raw", time, image)]
    return ros.bag(path / "bag", entries)


@pytest.mark.parametrize(("frame", "across"), [("optical", 0.5), ("left_optical", 0.5 - 0.25 * 50 / 64)])
def test_a_bags_depth_is_aligned_or_registered_through_tf(tmp_path, ros, picture, read, frame, across):
    bag = rgbd_bag(tmp_path, ros, picture, frame, [("left_optical", (0, 0.25, 1.0))])
    taken, remarks = read(bag)
    assert (len(taken), remarks) == (2, [])
    near = grids.within(taken[0].frame.locate().depth, (across - 0.03, 0.47, across + 0.03, 0.53))
    assert np.nanmedian(near) == pytest.approx(1, rel=0.02)
    taken, remarks = read(bag, depth=False)
    assert (taken[0].frame.locate().depth, remarks) == (b"", [])


def test_depth_that_cannot_be_placed_is_named_and_not_used(tmp_path, ros, picture, read):
    taken, (remark,) = read(rgbd_bag(tmp_path, ros, picture, "unknown_optical"))
    assert "'unknown_optical' lacks TF" in remark.text and not remark.lost and not taken[0].frame.locate().depth
