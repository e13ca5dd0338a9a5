"""One camera topic on its way to the live recorder, and what diagnostics say about it."""

import logging
import time
from functools import partial

from diagnostic_msgs.msg import DiagnosticStatus
from rclpy.node import Node

from rose_ros.nodes import shipped
from rose_ros.nodes.diagnostics import ERROR, OK, WARN, status
from rose_ros.nodes.feeds import LiveFeed
from rose_ros.nodes.topics import image_topics, other_cameras, resolve, type_cure
from rose_ros.nodes.transforms import Transforms
from rose_ros.recording.live.recorder import LiveRecorder
from rose_ros.records import SECOND
from rose_ros.settings import Settings

SILENT_S = 5.0
LOSSY = 0.2  # the share of frames lost on the way that is worth a warning

log = logging.getLogger(__name__)


def loss_cure() -> str:
    return (
        "Best-effort drops large images: make the publisher reliable, or start it and the recorder with "
        f"FASTRTPS_DEFAULT_PROFILES_FILE={shipped('config/fastdds.xml')} "
        "(from Kilted on, FASTDDS_DEFAULT_PROFILES_FILE)"
    )


class CameraTopic:
    def __init__(self, node: Node, topic: str, recorder: LiveRecorder, transforms: Transforms, settings: Settings):
        self._name = resolve(node, topic)
        self.live = LiveFeed(node, topic, transforms, settings, partial(recorder.push, self._name))
        self.follower, self._feed = self.live.follower, self.live.feed
        self._node = node
        self._recorder = recorder
        self._stream = recorder.streams[self._name]
        self._settings = settings
        self._said: set[str] = set()
        self._stamp_before = 0
        self._before = time.monotonic(), 0, 0, 0  # at the last report: messages, frames lost, keyframes dropped

    def refresh(self) -> None:
        self.live.refresh()
        if problem := self._feed.pose_problem:
            lack = "only the base's pose" if self._feed.pose_frame else "no pose"
            self._say_once(lack, f"{lack} for {self._name}: {problem}")

    def find_depth(self, published: list[str]) -> None:
        if topic := self.live.find_depth(published):
            log.info("the depth of %s comes from %s", self._name, topic)

    def report(self) -> DiagnosticStatus:
        """Covers the time since the last report."""
        camera, backlog, writer = self._stream.camera, self._stream.backlog, self._stream.writer
        now = time.monotonic(), self._feed.messages, self.follower.lost, backlog.dropped
        seconds, frames, lost, dropped = (new - old for new, old in zip(now, self._before, strict=True))
        self._before = now
        level, message = self._judge(frames, lost, dropped)
        self._stamp_before, pairing = self.live.stamp, self._feed.pairing
        return status(
            self._node,
            f"camera {self._name}",
            level,
            message,
            rate_hz=f"{frames / seconds:.1f}",
            frames=self._feed.messages,
            frames_lost=self.follower.lost,
            frames_unreadable=camera.unreadable,
            keyframes=writer.keyframes,
            keyframes_dropped=backlog.dropped,
            queue=backlog.keyframes,
            clips=writer.clips,
            clips_lost=writer.lost,
            last_clip=writer.last_clip.id if writer.last_clip else "",
            pose_frame=self._feed.pose_frame,
            pose_problem=self._feed.pose_problem,
            clock_correction_s=f"{self._feed.clock.shift.time / SECOND:.2f}",
            depth_topic=pairing.topic if pairing else "",
            keyframes_with_depth=pairing.used if pairing else 0,
        )

    def _judge(self, frames: float, lost: float, dropped: float) -> tuple[bytes, str]:
        camera, follower, pairing = self._stream.camera, self.follower, self._feed.pairing
        if follower.wrong_type:
            return ERROR, self._say_once("type", f"cannot read {self._name}: {type_cure(follower.wrong_type)}")
        if self._feed.awaits_keyframe and camera.silent_s > SILENT_S:
            return WARN, self._say_once("keyframe", f"{self._name} has sent no keyframe to start its video from")
        if camera.silent_s > SILENT_S:
            cure = "" if follower.reliable else f". {loss_cure()}"
            published = self._name in image_topics(self._node)
            cause = "it has a publisher, which sends none" if published else other_cameras(self._node)
            message = f"no frames on {self._name}; {cause}{cure}"
            return WARN, self._say_once("silence", message)
        self._said.discard("silence")
        if camera.problem:
            return ERROR, camera.problem
        if frames and 0 != self.live.stamp == self._stamp_before:
            return WARN, self._say_once("stuck", f"the stamps on {self._name} stand still, so nothing is recorded")
        if not follower.reliable and lost > LOSSY * (frames + lost):
            return WARN, self._say_once("loss", f"{self._name} loses frames on the way here. {loss_cure()}")
        if dropped:
            return WARN, "keyframes come faster than they can be described, and are thinned evenly"
        if pairing and (problem := pairing.problem):
            return WARN, self._say_once("depth", problem)
        if self._settings.depth and self._settings.depth_topic and not pairing and camera.frames:
            return WARN, f"no depth on {self._settings.depth_topic}"
        return OK, "paused" if self._recorder.paused else "recording" if camera.frames else "waiting for frames"

    def _say_once(self, matter: str, message: str) -> str:
        if matter not in self._said:
            self._said.add(matter)
            log.warning(message)
        return message
