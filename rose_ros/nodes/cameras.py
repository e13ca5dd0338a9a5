"""One camera topic, from its messages to the live recorder, and what diagnostics say about it."""

import logging
import time
from collections.abc import Callable
from functools import partial
from typing import Any

from diagnostic_msgs.msg import DiagnosticStatus
from rclpy.node import Node

from rose_ros.geometry import nanoseconds
from rose_ros.nodes import bridge, shipped
from rose_ros.nodes.diagnostics import ERROR, OK, WARN, status
from rose_ros.nodes.topics import IMAGES, Follower, other_cameras
from rose_ros.nodes.transforms import Transforms
from rose_ros.recording.live.recorder import LiveRecorder
from rose_ros.records import Frame, Viewpoint
from rose_ros.settings import Settings
from rose_ros.sources.depth import Pairing, find_topic

SILENT_S = 5.0
LOSSY = 0.2  # the share of frames lost on the way that is worth a warning

log = logging.getLogger(__name__)


class CameraTopic:
    def __init__(self, node: Node, topic: str, recorder: LiveRecorder, transforms: Transforms, settings: Settings):
        self.follower = Follower(node, topic, IMAGES, self._on_image)
        self._name = self.follower.name
        self._node = node
        self._recorder = recorder
        self._stream = recorder.streams[self._name]
        self._transforms = transforms
        self._settings = settings
        self._depth: tuple[Follower, Pairing] | None = None
        self._said: set[str] = set()
        self._stamp = self._stamp_before = 0
        self._before = time.monotonic(), 0, 0, 0  # at the last report: frames, frames lost, keyframes dropped

    def find_depth(self, published: list[str]) -> None:
        """Follows the best depth topic among those. A driver may bring its topics up one by one."""
        topic = find_topic(self._name, published, self._settings)
        if topic and not (self._depth and self._depth[1].topic == topic):
            if self._depth:
                self._depth[0].close()
            self._transforms.follow_info(topic)
            self._depth = (
                Follower(self._node, topic, IMAGES, partial(self._on_depth, pairing := Pairing(topic))),
                pairing,
            )
            log.info("the depth of %s comes from %s", self._name, topic)
        if self._depth:
            self._depth[0].refresh()

    def _on_depth(self, pairing: Pairing, msg: Any) -> None:
        stamp = nanoseconds(msg.header.stamp) or self._now()
        pairing.add_image(stamp, lambda: msg, partial(self._transforms.look_up, pairing.topic, stamp=stamp))

    def _now(self) -> int:
        return int(self._node.get_clock().now().nanoseconds or time.time_ns())

    def _on_image(self, msg: Any) -> None:
        stamp = nanoseconds(msg.header.stamp)
        if not stamp:
            self._say_once("stamps", f"{self._name} has stamps of zero; the time of arrival is used")
            stamp = self._now()
        self._stamp = stamp
        locate: Callable[[], Viewpoint] = partial(self._transforms.viewpoint, self._name, msg.header.frame_id, stamp)
        if self._depth:
            locate = self._depth[1].add_frame(stamp, msg.header.frame_id, locate)
        self._recorder.push(self._name, Frame(stamp, partial(bridge.decode, msg), locate))

    def report(self) -> DiagnosticStatus:
        """Covers the time since the last report."""
        camera, backlog, writer = self._stream.camera, self._stream.backlog, self._stream.writer
        now = time.monotonic(), camera.frames, self.follower.lost, backlog.dropped
        seconds, frames, lost, dropped = (new - old for new, old in zip(now, self._before, strict=True))
        self._before = now
        level, message = self._judge(frames, lost, dropped)
        self._stamp_before = self._stamp
        return status(
            self._node,
            f"camera {self._name}",
            level,
            message,
            rate_hz=f"{frames / seconds:.1f}",
            frames=camera.frames,
            frames_lost=self.follower.lost,
            frames_unreadable=camera.unreadable,
            keyframes=writer.keyframes,
            keyframes_dropped=backlog.dropped,
            queue=backlog.keyframes,
            clips=writer.clips,
            clips_lost=writer.lost,
            last_clip=writer.last_clip.id if writer.last_clip else "",
            pose_frame=self._transforms.located.get(self._name, ""),
            depth_topic=self._depth[1].topic if self._depth else "",
            keyframes_with_depth=self._depth[1].used if self._depth else 0,
        )

    def _judge(self, frames: float, lost: float, dropped: float) -> tuple[bytes, str]:
        camera, follower = self._stream.camera, self.follower
        if follower.wrong_type:
            cause = f"its type is {follower.wrong_type}; use the camera's Image or CompressedImage topic"
            return ERROR, self._say_once("type", f"cannot read {self._name}: {cause}")
        if camera.silent_s > SILENT_S:
            cure = "" if follower.reliable else f". {self._cure()}"
            message = f"no frames on {self._name}; {other_cameras(self._node)}{cure}"
            return WARN, self._say_once("silence", message)
        self._said.discard("silence")
        if camera.problem:
            return ERROR, camera.problem
        if frames and self._stamp == self._stamp_before:
            return WARN, self._say_once("stuck", f"the stamps on {self._name} stand still, so nothing is recorded")
        if not follower.reliable and lost > LOSSY * (frames + lost):
            return WARN, self._say_once("loss", f"{self._name} loses frames on the way here. {self._cure()}")
        if dropped:
            return WARN, "keyframes come faster than they can be described, and are thinned evenly"
        if self._depth and (problem := self._depth[1].problem):
            return WARN, self._say_once("depth", problem)
        if self._settings.depth and self._settings.depth_topic and not self._depth and camera.frames:
            return WARN, f"no depth on {self._settings.depth_topic}"
        return OK, "paused" if self._recorder.paused else "recording" if camera.frames else "waiting for frames"

    def _cure(self) -> str:
        return (
            "Best-effort drops large images: make the publisher reliable, or start it and the recorder with "
            f"FASTRTPS_DEFAULT_PROFILES_FILE={shipped('config/fastdds.xml')} "
            "(from Kilted on, FASTDDS_DEFAULT_PROFILES_FILE)"
        )

    def _say_once(self, matter: str, message: str) -> str:
        if matter not in self._said:
            self._said.add(matter)
            log.warning(message)
        return message
