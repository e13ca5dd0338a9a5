"""Streamed objects that are in view, on the topic `tracks` and as TF frames."""

import re
from typing import Any

from geometry_msgs.msg import TransformStamped
from rclpy.node import Node

from rose_ros import msg
from rose_ros.nodes import messages
from rose_ros.nodes.transforms import TFMessage
from rose_ros.search.watch import Alert


class Tracks:
    def __init__(self, node: Node) -> None:
        self._node = node
        self._topic = node.create_publisher(msg.Sighting, "tracks", 10)
        self._tf: Any = None  # made when first needed, since most robots' recorders only listen to TF

    def publish(self, alerts: list[Alert]) -> None:
        links = {}
        for alert in sorted(alerts, key=lambda alert: alert.sighting.last_seen):  # of two cameras the later counts
            self._topic.publish(messages.alert_message(alert))
            if position := alert.sighting.position:
                name = re.sub(r"\W+", "_", alert.name)
                link = TransformStamped(child_frame_id=f"{self._node.get_namespace()}/{name}".lstrip("/"))
                link.header.frame_id, link.header.stamp = position.frame, self._node.get_clock().now().to_msg()
                move, link.transform.rotation.w = link.transform.translation, 1.0
                move.x, move.y, move.z = position.point
                links[link.child_frame_id] = link
        if links:
            self._tf = self._tf or self._node.create_publisher(TFMessage, "/tf", 100)
            self._tf.publish(TFMessage(transforms=list(links.values())))
