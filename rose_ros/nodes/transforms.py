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
        self._locator = locator = Locator(settings, run=uuid.uuid4().hex[:12])
        self._source = settings.pose_topic or "TF"
        latched = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        node.create_subscription(TFMessage, "/tf_static", lambda msg: locator.add_transforms(msg, True), latched)
        self._topics = [PolledFollower(node, "/tf", (TFMessage,), locator.add_transforms, KEEP)]
        if settings.pose_topic:
            kinds = (PoseStamped, PoseWithCovarianceStamped, Odometry)
            self._topics.append(PolledFollower(node, settings.pose_topic, kinds, locator.add_pose, KEEP))
        for camera in cameras:
            self._topics.append(
                PolledFollower(node, info_topic(camera), (CameraInfo,), partial(locator.add_camera_info, camera), 1)
            )
        self.located: dict[str, str] = {}  # for each camera, the frame of its last keyframe's pose

    def refresh(self) -> None:
        for topic in self._topics:
            topic.refresh()

    def viewpoint(self, camera: str, frame_id: str, stamp: int) -> Viewpoint:
        for topic in self._topics:
            topic.deliver()
        viewpoint = self._locator.viewpoint(camera, frame_id, stamp)
        if not viewpoint.pose and camera not in self.located:
            log.warning("no pose for %s: %s does not place the frame %r or the base", camera, self._source, frame_id)
        self.located[camera] = viewpoint.pose.frame if viewpoint.pose else ""
        return viewpoint
