"""A robot whose camera sends H.264, lies on its side, stamps on TAI, and has a prefixed base."""

import threading
import time
from array import array
from fractions import Fraction

import av
import numpy as np
import pytest
from geometry_msgs.msg import TransformStamped
from rclpy.node import Node
from sensor_msgs.msg import CameraInfo, CompressedImage

from rose_ros import Rose, msg, pixels
from rose_ros.demo import footage
from rose_ros.geometry import nanoseconds
from rose_ros.geometry.upright import rolled
from rose_ros.nodes.messages import read_box, time_message
from rose_ros.nodes.topics import LATCHED
from rose_ros.nodes.transforms import TFMessage
from rose_ros.records import SECOND

CAMERA = "/odd/image/compressed"


def link(parent, child, stamp, x, orientation=(0.0, 0.0, 0.0, 1.0)):
    result = TransformStamped(child_frame_id=child)
    result.header.frame_id, result.header.stamp, result.transform.translation.x = parent, time_message(stamp), x
    turn = result.transform.rotation
    turn.x, turn.y, turn.z, turn.w = orientation
    return TFMessage(transforms=[result])


@pytest.fixture
def driving(other_robot):
    """Gives the stamp at which the base set off along x at 1 m/s."""
    # Under a name of its own, or other recorders would take it for a restart of the node that published TF before.
    node, start, stop = Node("odd_robot", context=other_robot.node.context), time.time_ns(), threading.Event()
    image = np.ascontiguousarray(np.rot90(footage.place(next(footage.pan("launchpad", 1)), "cup")))
    codec = av.CodecContext.create("libx264", "w")
    codec.width, codec.height, codec.pix_fmt, codec.time_base = 480, 640, "yuv420p", Fraction(1, 10)
    codec.options = {"tune": "zerolatency", "preset": "ultrafast", "g": "5", "qp": "20"}
    packets = [array("B", bytes(*codec.encode(av.VideoFrame.from_ndarray(image)))) for _ in range(5)]
    static, moving = (
        node.create_publisher(TFMessage, "/tf_static", LATCHED),
        node.create_publisher(TFMessage, "/tf", 100),
    )
    static.publish(link("r9/base_link", "r9/optical", 0, 0.0, rolled((-0.5, 0.5, -0.5, 0.5), 1)))
    info = node.create_publisher(CameraInfo, "/odd/camera_info", LATCHED)
    info.publish(CameraInfo(width=480, height=640, k=[400.0, 0.0, 240.0, 0.0, 400.0, 320.0, 0.0, 0.0, 1.0]))
    camera = node.create_publisher(CompressedImage, CAMERA, 20)

    def drive():
        for n in range(10**6):
            if stop.wait(0.1):
                return
            now, frame = time.time_ns(), CompressedImage(format="h264", data=packets[n % 5])
            moving.publish(link("map", "r9/base_link", now, (now - start) / SECOND))
            frame.header.frame_id, frame.header.stamp = "optical", time_message(now + 37 * SECOND)
            camera.publish(frame)

    (thread := threading.Thread(target=drive)).start()
    yield start
    stop.set()
    thread.join()
    node.destroy_node()


def test_the_recorder_and_the_doctor_cope_with_it(other_robot, driving, command):
    with Rose(other_robot.memory) as rose:
        rose.teach("cup", footage.thing("cup"))
        rose.watch("cup")
    sightings = other_robot.listen(msg.Sighting, f"{other_robot.namespace}/sightings")
    recorder = other_robot.start("recorder", cameras=[CAMERA], detail=0)
    seen = other_robot.until(lambda: sightings)[0]
    assert driving < nanoseconds(seen.stamp) < time.time_ns()
    assert seen.pose.pose.position.x == pytest.approx((nanoseconds(seen.stamp) - driving) / SECOND, abs=0.15)
    assert (seen.image_width, seen.image_height, seen.picture_rotation) == (480, 640, 90)
    assert pixels.iou(*(pixels.box_area(box, (480, 640)) for box in (read_box(seen.roi), (240, 80, 165, 180)))) > 0.5
    assert seen.goal.pose.orientation.z == pytest.approx(-0.18, abs=0.04)
    assert recorder.log.count("s ahead of their time of arrival") == 1

    result = command(
        "doctor", "--topic", CAMERA, "--topic", "/absent", "--seconds", 2, "--memory", other_robot.memory, "--json"
    )
    found = {(finding["about"], finding["check"]): finding for finding in result.json}
    assert "480x640, h264, turned upright by 90 degrees" in found[CAMERA, "camera"]["text"]
    assert [found[CAMERA, check]["level"] for check in ("clock", "pose", "lens")] == ["warn", "ok", "ok"]
    assert (result.code, found["/absent", "camera"]["level"], CAMERA in found["/absent", "camera"]["cure"]) == (
        1,
        "fail",
        True,
    )
