"""TF, a pose topic and CameraInfo, feeding the same Locator that bags use."""

import logging
import sys
import uuid
from functools import partial

from geometry_msgs.msg import PoseStamped, PoseWithCovarianceStamped
from nav_msgs.msg import Odometry
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import CameraInfo

from rose_ros.geometry import Locator, info_topic
from rose_ros.memory.claims import Claim
from rose_ros.nodes.runs import claim_run
from rose_ros.nodes.topics import PolledFollower
from rose_ros.records import Viewpoint
from rose_ros.settings import Settings

try:
    from tf2_msgs.msg import TFMessage
except ModuleNotFoundError:  # ROS from PyPI has none, so setup.py built one
    sys.path.append(f"{sys.prefix}/share/rose_ros/python")
    from tf2_msgs.msg import TFMessage

__all__ = ["TFMessage", "Transforms"]

KEEP = 2_000  # messages: seconds of a busy /tf, which is longer than a keyframe waits

log = logging.getLogger(__name__)


class Transforms:
    def __init__(self, node: Node, settings: Settings, cameras: tuple[str, ...]) -> None:
        self._claim = partial(claim_run, settings.folder, node.get_namespace())
        self._map_name, self._restarts, self._run = settings.map_name, 0, uuid.uuid4().hex[:12]
        self._claims: list[Claim] = []
        self._locator = locator = Locator(settings, self._run)
        self._source = settings.pose_topic or "TF"
        latched = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        node.create_subscription(TFMessage, "/tf_static", lambda msg: locator.add_transforms(msg, True), latched)
        self._topics = [PolledFollower(node, "/tf", (TFMessage,), locator.add_transforms, KEEP)]
        if settings.pose_topic:
            kinds = (PoseStamped, PoseWithCovarianceStamped, Odometry)
            self._topics.append(PolledFollower(node, settings.pose_topic, kinds, locator.add_pose, KEEP))
        self._poses = list(self._topics)
        self._node = node
        for camera in cameras:
            self.follow_info(camera)
        self.located: dict[str, str] = {}  # for each camera, the frame of its last keyframe's pose

    def follow_info(self, topic: str) -> None:
        """Of an image topic."""
        add = partial(self._locator.add_camera_info, topic)
        self._topics = [*self._topics, PolledFollower(self._node, info_topic(topic), (CameraInfo,), add, 1)]

    def refresh(self) -> None:
        for topic in self._topics:
            topic.refresh()
        if (restarts := sum(topic.restarts for topic in self._poses)) > self._restarts:
            self._restarts, self._run = restarts, uuid.uuid4().hex[:12]
            log.warning("a publisher of %s was started again, so poses begin the run %s", self._source, self._run)
            for topic in self._poses:
                topic.deliver()
            self._locator.begin_run(self._run)
            self.close()
        if not (self._claims and self._claims[0].stands):  # the folder may have been missing or read-only
            self.close()
            self._claims = [self._claim(run) for run in (self._run, self._map_name) if run]

    def close(self) -> None:
        while self._claims:
            self._claims.pop().release()

    def look_up(self, topic: str, frame_id: str, stamp: int) -> Viewpoint:
        for follower in self._topics:
            follower.deliver()
        return self._locator.viewpoint(topic, frame_id, stamp)

    def viewpoint(self, camera: str, frame_id: str, stamp: int) -> Viewpoint:
        """As `look_up`, and noted for diagnostics."""
        viewpoint = self.look_up(camera, frame_id, stamp)
        if not viewpoint.pose and camera not in self.located:
            log.warning("no pose for %s: %s does not place the frame %r or the base", camera, self._source, frame_id)
        self.located[camera] = viewpoint.pose.frame if viewpoint.pose else ""
        return viewpoint
