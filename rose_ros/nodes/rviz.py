"""The last answer, for RViz: markers at the sightings, and the best one's picture with its box."""

from collections.abc import Callable
from contextlib import suppress
from datetime import datetime

import cv2
import numpy as np
from rclpy.node import Node
from sensor_msgs.msg import Image
from std_msgs.msg import ColorRGBA
from visualization_msgs.msg import Marker, MarkerArray

from rose_ros.errors import RoseError
from rose_ros.memory import Memory
from rose_ros.memory.claims import Claim
from rose_ros.nodes.messages import image_message, pose_message
from rose_ros.nodes.runtime import every
from rose_ros.nodes.topics import LATCHED
from rose_ros.records import SECOND, Answer, Match, Place, Pose, Sighting, Verdict
from rose_ros.search.outline import outlined

GREEN, AMBER = (40, 200, 90), (240, 170, 30)
MAX_MARKED = 50
CHECK_S = 0.25
NOTHING = Answer("unknown", "")


class Display:
    """Takes its answer down when the best clip is evicted, or any process forgets clips; then it calls `on_clear`."""

    def __init__(self, node: Node, memory: Memory, on_clear: Callable[[], None]) -> None:
        self._memory, self._on_clear = memory, on_clear
        self._markers = node.create_publisher(MarkerArray, "markers", LATCHED)
        self._picture = node.create_publisher(Image, "picture", LATCHED)
        self._claim: tuple[Claim, int] | None = None  # with the memory's count of wipes
        self._best = ""
        every(node, CHECK_S, self._check)

    def show(self, name: str, answer: Answer) -> None:
        self._check()
        if not self._claim:
            self._claim = self._memory.forgetting.claim_display(wipes := self._memory.forgetting.wipes), wipes
        # Checked only now, since a forget that ends from here on waits for the claim.
        shown = answer.matches[:MAX_MARKED]
        self._publish(name, answer if all(self._memory.has(match.clip.id) for match in shown) else NOTHING)

    def clear(self) -> None:
        if self._claim:
            self._publish("", NOTHING)
            self._on_clear()
            self._claim[0].release()
            self._claim = None

    def _check(self) -> None:
        with suppress(RoseError):  # diagnostics report a memory that cannot be read
            if self._claim and self._memory.forgetting.wipes != self._claim[1]:
                self.clear()
            elif self._best and not self._memory.has(self._best):
                self._publish("", NOTHING)

    def _publish(self, name: str, answer: Answer) -> None:
        matches = answer.matches[:MAX_MARKED]
        self._best, markers = matches[0].clip.id if matches else "", _markers(name, matches) + _objects(answer.places)
        self._markers.publish(MarkerArray(markers=[Marker(action=Marker.DELETEALL), *markers]))
        if matches and (sighting := matches[0].sighting) and sighting.picture:
            self._picture.publish(_annotated(answer.verdict, matches[0], sighting))
        else:
            self._picture.publish(image_message(np.zeros((1, 1, 3), np.uint8)))


def _markers(name: str, matches: list[Match]) -> list[Marker]:
    placed = [(m, m.sighting, m.sighting.goal) for m in matches if m.seen and m.sighting and m.sighting.goal]
    markers = []
    for index, (match, sighting, goal) in enumerate(placed):
        if goal.run != placed[0][2].run:  # RViz would draw two different maps as one
            continue
        red, green, blue = (value / 255 for value in GREEN)
        colour = ColorRGBA(r=red, g=green, b=blue, a=1.0 if index == 0 else 0.5)
        arrow, label = (
            Marker(ns=ns, id=index, type=kind, color=colour, header=place.header, pose=place.pose)
            for ns, kind in (("sighting", Marker.ARROW), ("label", Marker.TEXT_VIEW_FACING))
            for place in [pose_message(goal, 0)]
        )
        arrow.scale.x, arrow.scale.y, arrow.scale.z = 0.6, 0.1, 0.1
        label.pose.position.z, label.scale.z = 0.4, 0.2
        label.text = f"{name} {match.confidence:.0%} {datetime.fromtimestamp(sighting.stamp / SECOND):%H:%M:%S}".strip()
        markers += [arrow, label]
    return markers


def _objects(places: list[Place]) -> list[Marker]:
    """A ball at each place, as large as its error; amber where the object is gone."""
    markers = []
    for index, place in enumerate(place for place in places if place.goal):  # the others are of earlier runs
        position, (red, green, blue) = place.position, np.divide(GREEN if place.gone_since is None else AMBER, 255)
        at = pose_message(Pose(position.frame, position.run, position.point, (0, 0, 0, 1)), 0)
        ball = Marker(ns="object", id=index, type=Marker.SPHERE, header=at.header, pose=at.pose)
        ball.color = ColorRGBA(r=red, g=green, b=blue, a=0.8)
        ball.scale.x = ball.scale.y = ball.scale.z = 2 * position.error_m
        markers.append(ball)
    return markers


def _annotated(verdict: Verdict, match: Match, sighting: Sighting) -> Image:
    colour = GREEN if match.seen else AMBER
    picture = outlined(sighting, colour)
    label = f"{verdict.replace('_', ' ')} {match.confidence:.0%}"
    cv2.rectangle(picture, (0, 0), (150, 24), (0, 0, 0), cv2.FILLED)
    cv2.putText(picture, label, (6, 17), cv2.FONT_HERSHEY_SIMPLEX, 0.55, colour, 1, cv2.LINE_AA)
    return image_message(picture)
