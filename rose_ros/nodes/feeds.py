"""One camera's subscriptions, feeding the same Feed that bags use."""

import logging
import time
from collections.abc import Callable
from typing import Any

from rclpy.node import Node

from rose_ros.geometry import nanoseconds
from rose_ros.geometry.clock import WAIT
from rose_ros.nodes import bridge
from rose_ros.nodes.topics import Follower, camera_kinds, ros_time
from rose_ros.nodes.transforms import Transforms
from rose_ros.records import SECOND, Frame
from rose_ros.settings import Settings
from rose_ros.sources.depth import Pairing, find_topic
from rose_ros.sources.feed import Feed
from rose_ros.sources.schemas import standard

PACKETS = 100  # that may wait; a lost one spoils every frame until the next keyframe

log = logging.getLogger(__name__)


class LiveFeed:
    """Call `refresh` a few times a second."""

    def __init__(
        self,
        node: Node,
        topic: str,
        transforms: Transforms,
        settings: Settings,
        on_frame: Callable[[Frame], object],
        say: Callable[[str], object] = log.warning,
    ) -> None:
        self.follower = Follower(node, topic, camera_kinds(), self._on_image, packets=PACKETS)
        self.feed = Feed(self.follower.name, transforms.locator, say, bridge.decode, settings.threads)
        self.stamp = 0  # of the last message, as it came
        self._node, self._transforms, self._settings, self._on_frame = node, transforms, settings, on_frame
        self._depth: Follower | None = None
        self._heard = 0.0

    def refresh(self) -> None:
        self.follower.refresh()
        if time.monotonic() - self._heard > WAIT / SECOND:
            self.flush()

    def flush(self) -> None:
        """Lets out the frames that wait for their clock to be judged."""
        for frame in self.feed.flush():
            self._on_frame(frame)

    def find_depth(self, published: list[str]) -> str:
        """Follows the best depth topic among those, and returns it if it is new. They may come up one by one."""
        topic = find_topic(self.feed.topic, published, self._settings)
        is_new = topic and not (self.feed.pairing and self.feed.pairing.topic == topic)
        if is_new:
            if self._depth:
                self._depth.close()
            self._transforms.follow_info(topic)
            self._depth, self.feed.pairing = Follower(self._node, topic, camera_kinds(), self._on_depth), Pairing(topic)
        if self._depth:
            self._depth.refresh()
        return topic if is_new else ""

    def _on_depth(self, msg: Any) -> None:
        self.feed.add_depth(nanoseconds(standard(msg).header.stamp), lambda: msg, ros_time(self._node))

    def _on_image(self, msg: Any) -> None:
        self.stamp, self._heard = nanoseconds(standard(msg).header.stamp), time.monotonic()
        for frame in self.feed.add(msg, ros_time(self._node)):
            self._on_frame(frame)
