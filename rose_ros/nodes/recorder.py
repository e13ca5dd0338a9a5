"""The `recorder` node: cameras in; clips into the memory; clip and sighting events out."""

import logging
from dataclasses import replace
from typing import Any

from diagnostic_msgs.msg import DiagnosticStatus
from rclpy.duration import Duration
from rclpy.node import Node
from std_srvs.srv import Trigger

from rose_ros import msg
from rose_ros.errors import RoseError
from rose_ros.memory import Memory
from rose_ros.nodes import bridge, messages
from rose_ros.nodes.cameras import CameraTopic
from rose_ros.nodes.diagnostics import memory_status, publish_diagnostics
from rose_ros.nodes.parameters import read_settings
from rose_ros.nodes.runtime import every, run, serve
from rose_ros.nodes.topics import image_topics, resolve
from rose_ros.nodes.tracks import Tracks
from rose_ros.nodes.transforms import Transforms
from rose_ros.recording.live.recorder import LiveRecorder
from rose_ros.recording.pipeline import Pipeline

log = logging.getLogger("rose_ros.nodes.recorder")  # __name__ is __main__ under `python -m`


class Recorder:
    def __init__(self, node: Node) -> None:
        settings = read_settings(node, "record", "live")
        topics = {resolve(node, topic): topic for topic in settings.cameras}
        if not topics:
            raise RoseError("no camera is given; name the image topics, as in cameras:=/camera/image_raw")
        self._node = node
        self._memory = Memory(settings.folder, settings)
        self._clips = node.create_publisher(msg.Clip, "clips", 100)
        sightings = node.create_publisher(msg.Sighting, "sightings", 100)
        self._recorder = LiveRecorder(
            replace(settings, cameras=tuple(topics)),
            self._memory,
            Pipeline(settings, self._memory.identity),
            on_clip=lambda clip: self._clips.publish(messages.clip_message(clip)),
            on_alert=lambda alert: sightings.publish(messages.alert_message(alert)),
            name=node.get_fully_qualified_name(),
        )
        self._decoder = "cv_bridge" if bridge.working_bridge() else "built-in"
        self._transforms = Transforms(node, settings, tuple(topics))
        self._cameras = [
            CameraTopic(node, topic, self._recorder, self._transforms, settings) for topic in topics.values()
        ]
        serve(node, Trigger, "~/pause", self._pause)
        serve(node, Trigger, "~/resume", self._resume)
        serve(node, Trigger, "~/split", self._split)
        every(node, 0.25, self._tick)
        if settings.depth:
            self._find_depth()
            every(node, 1.0, self._find_depth)
        self._tracks = Tracks(node)
        publish_diagnostics(node, self._report)
        log.info("recording %s into %s", ", ".join(topics), self._memory.folder)
        if self._recorder.paused:
            log.warning("still paused; call %s/resume", node.get_fully_qualified_name())

    def close(self) -> bool:
        self._flush()
        done = self._recorder.close()
        self._transforms.close()
        if done:
            self._memory.close()
            self._clips.wait_for_all_acked(Duration(seconds=0.4))
        return done

    def _tick(self) -> None:
        self._recorder.close_silent_clips()
        self._transforms.refresh()
        for camera in self._cameras:
            camera.refresh()
        self._tracks.publish(self._recorder.tracks())

    def _flush(self) -> None:
        """Frames that wait for their clock to be judged belong to the time before now."""
        for camera in self._cameras:
            camera.live.flush()

    def _find_depth(self) -> None:
        published = image_topics(self._node)
        for camera in self._cameras:
            camera.find_depth(published)

    def _pause(self, _: Any, response: Any) -> None:
        self._flush()
        self._recorder.set_paused(True)
        response.message = "paused"

    def _resume(self, _: Any, response: Any) -> None:
        self._flush()
        self._recorder.set_paused(False)
        response.message = "recording"

    def _split(self, _: Any, response: Any) -> None:
        self._flush()
        self._recorder.split()
        response.message = "the open clips are closing"

    def _report(self) -> list[DiagnosticStatus]:
        recorder = self._recorder
        state = "paused" if recorder.paused else "recording"
        values = {"paused": recorder.paused, "worker_faults": recorder.faults, "decoder": self._decoder}
        memory = memory_status(self._node, self._memory, recorder.trouble, state, **values)
        return [memory, *(camera.report() for camera in self._cameras)]


def main() -> None:
    run("recorder", Recorder)


if __name__ == "__main__":
    main()
