"""TF, a pose topic and CameraInfo, feeding the same Locator that bags use."""

import logging
import sys
import uuid
from collections.abc import Callable
from functools import partial
from typing import Any

from geometry_msgs.msg import PoseStamped, PoseWithCovarianceStamped
from nav_msgs.msg import Odometry
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import CameraInfo

from rose_ros.geometry import Locator, info_topic
from rose_ros.memory.claims import Claim
from rose_ros.nodes.runs import claim_run
from rose_ros.nodes.topics import PolledFollower
from rose_ros.settings import Settings

try:
    from tf2_msgs.msg import TFMessage
except ModuleNotFoundError:  # ROS from PyPI has none, so setup.py built one
    sys.path.append(f"{sys.prefix}/share/rose_ros/python")
    from tf2_msgs.msg import TFMessage

__all__ = ["TFMessage", "Transforms"]

KEEP = 2_000  # messages: seconds of a busy /tf, which is longer than a keyframe waits

log = logging.getLogger(__name__)


class LiveLocator(Locator):
    """Reads the waiting messages only when it is asked something."""

    def __init__(self, node: Node, settings: Settings, run: str) -> None:
        super().__init__(settings, run)
        latched = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        node.create_subscription(TFMessage, "/tf_static", lambda msg: self.add_transforms(msg, True), latched)
        self.poses = [PolledFollower(node, "/tf", (TFMessage,), self.add_transforms, KEEP)]
        self._time: Callable[[Any, int], None] = self.clock.add_transforms
        if settings.pose_topic:
            kinds = (PoseStamped, PoseWithCovarianceStamped, Odometry)
            self.poses.append(PolledFollower(node, settings.pose_topic, kinds, self.add_pose, KEEP))
            self._time = partial(self.clock.add_pose, named=True)
        self.topics = list(self.poses)  # replaced whole, for other threads

    def deliver(self) -> None:
        for follower in self.topics:
            follower.deliver()

    def pose_leads(self, arrival: int) -> list[int]:
        for msg, collected in self.poses[-1].peek():
            self._time(msg, collected)
        return super().pose_leads(arrival)


class Transforms:
    """With `claims`, tells the search node which run holds now."""

    def __init__(self, node: Node, settings: Settings, cameras: tuple[str, ...], claims: bool = True) -> None:
        self._claim = partial(claim_run, settings.folder, node.get_namespace()) if claims else None
        self._map_name, self._restarts, self._run = settings.map_name, 0, uuid.uuid4().hex[:12]
        self._claims: list[Claim] = []
        self.locator = LiveLocator(node, settings, self._run)
        self._source = settings.pose_topic or "TF"
        self._node = node
        for camera in cameras:
            self.follow_info(camera)

    def follow_info(self, topic: str) -> None:
        """Of an image topic."""
        add = partial(self.locator.add_camera_info, topic)
        follower = PolledFollower(self._node, info_topic(topic), (CameraInfo,), add, 1)
        self.locator.topics = [*self.locator.topics, follower]

    def refresh(self) -> None:
        for topic in self.locator.topics:
            topic.refresh()
        if (restarts := sum(topic.restarts for topic in self.locator.poses)) > self._restarts:
            self._restarts, self._run = restarts, uuid.uuid4().hex[:12]
            log.warning("a publisher of %s was started again, so poses begin the run %s", self._source, self._run)
            self.locator.deliver()
            self.locator.begin_run(self._run)
            self.close()
        if self._claim and not (self._claims and self._claims[0].stands):  # the folder was missing or read-only
            self.close()
            self._claims = [self._claim(run) for run in (self._run, self._map_name) if run]

    def close(self) -> None:
        while self._claims:
            self._claims.pop().release()
