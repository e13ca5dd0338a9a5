"""A camera publisher, for the demo, the tests and the benchmarks."""

import time
from array import array
from collections.abc import Iterable
from typing import Any

import cv2
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs import msg

from rose_ros.errors import RoseError
from rose_ros.nodes.messages import image_message, time_message
from rose_ros.records import Image

MATCH_S = 30.0


class Player:
    """A topic that ends in /compressed carries JPEG, any other `rgb8`."""

    def __init__(self, node: Node, topic: str, reliable: bool = True) -> None:
        self._node = node
        self._compressed = topic.endswith("/compressed")
        qos = QoSProfile(depth=5, reliability=ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT)
        self.publisher = node.create_publisher(msg.CompressedImage if self._compressed else msg.Image, topic, qos)

    def wait_for_subscriber(self) -> "Player":
        deadline = time.monotonic() + MATCH_S
        while not self.publisher.get_subscription_count():
            if time.monotonic() > deadline:
                raise RoseError(f"nobody subscribed to {self.publisher.topic_name} within {MATCH_S:g} s")
            time.sleep(0.05)
        return self

    def encode(self, image: Image) -> Any:
        if not self._compressed:
            return image_message(image)
        _, data = cv2.imencode(".jpg", cv2.cvtColor(image, cv2.COLOR_RGB2BGR), [cv2.IMWRITE_JPEG_QUALITY, 85])
        return msg.CompressedImage(format="rgb8; jpeg compressed bgr8", data=array("B", data.tobytes()))

    def send(self, message: Any, stamp: int) -> None:
        message.header.stamp, message.header.frame_id = time_message(stamp), "camera_optical"
        self.publisher.publish(message)

    def play(self, frames: Iterable[tuple[float, Image]]) -> int:
        """Publishes (seconds from the start, image) in real time. Returns the stamp of the start."""
        start, began = time.time_ns(), time.monotonic()
        for seconds, image in frames:
            message = self.encode(image)
            time.sleep(max(0.0, began + seconds - time.monotonic()))
            self.send(message, start + round(seconds * 1e9))
        return start

    def close(self) -> None:
        self._node.destroy_publisher(self.publisher)
