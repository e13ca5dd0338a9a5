"""Subscriptions that take their type and QoS from the publishers, as rosbag2's do."""

import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib import import_module
from typing import Any

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.exceptions import NameValidationException
from rclpy.expand_topic_name import expand_topic_name
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.serialization import deserialize_message
from rclpy.subscription import SubscriptionEventCallbacks
from rclpy.validate_topic_name import validate_topic_name
from sensor_msgs.msg import CompressedImage, Image

from rose_ros.errors import RoseError
from rose_ros.sources.schemas import IMAGE_TYPES

IMAGES = (Image, CompressedImage)
UNNAMED = "_NODE_NAME_UNKNOWN_"  # what rmw calls a node until discovery has brought its name
PEEKED = 50  # messages: enough to hold each publisher of a busy /tf
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)


def type_name(kind: type) -> str:
    return f"{kind.__module__.partition('.')[0]}/msg/{kind.__name__}"


@cache
def camera_kinds() -> tuple[type, ...]:
    """The types of camera topics whose packages are installed."""
    kinds = []
    for name in IMAGE_TYPES:
        package, _, kind = name.split("/")
        with suppress(ImportError, AttributeError):
            kinds.append(getattr(import_module(f"{package}.msg"), kind))
    return tuple(kinds)


def type_cure(kind: str) -> str:
    """For a camera topic of a type that cannot be subscribed to."""
    if kind not in IMAGE_TYPES:
        return f"its type is {kind}; use the camera's Image or CompressedImage topic"
    package = kind.partition("/")[0].replace("_", "-")
    return f"its type, {kind}, is not installed; run: sudo apt install ros-$ROS_DISTRO-{package}"


def ros_time(node: Node) -> int:
    """Now. Simulated time that has not begun gives way to the wall clock."""
    return int(node.get_clock().now().nanoseconds or time.time_ns())


def resolve(node: Node, topic: str) -> str:
    """The full name, after remapping."""
    try:
        validate_topic_name(topic)
        expand_topic_name(topic, node.get_name(), node.get_namespace())
        return str(node.resolve_topic_name(topic))
    except (NameValidationException, ValueError, RuntimeError):
        raise RoseError(f"{topic[:200]!r} is not a valid topic name") from None


def image_topics(node: Node) -> list[str]:
    """Those that have a publisher."""
    topics = [name for name, kinds in node.get_topic_names_and_types() if set(IMAGE_TYPES) & set(kinds)]
    # The search node's annotated picture is no camera.
    return sorted(t for t in topics if any(p.node_name != "search" for p in node.get_publishers_info_by_topic(t)))


def other_cameras(node: Node) -> str:
    """For a message about a camera that gives nothing."""
    published = image_topics(node)
    return f"the image topics are {', '.join(published)}" if published else "no image topic is published"


class Follower:
    """Subscribes once someone publishes one of `kinds`, and again when the offers change. Call `refresh` regularly.

    `packets` is the depth of the queue for a type that may hold video, if that is more.
    """

    def __init__(
        self,
        node: Node,
        topic: str,
        kinds: tuple[type, ...],
        callback: Callable[[Any], None],
        depth: int = 5,
        packets: int = 0,
    ) -> None:
        self.name = resolve(node, topic)
        self.lost = 0  # messages that never arrived
        self.reliable = True
        self.wrong_type = ""  # what is published instead
        self.restarts = 0  # of nodes that publish it
        self._processes: dict[tuple[str, str], set[bytes]] = {}  # the DDS participants of each, by namespace and name
        self._node = node
        self._topic = topic
        self._kinds = {type_name(kind): kind for kind in kinds}
        self._callback = callback
        self._depth, self._packets = depth, packets
        self._terms: tuple[str, bool, bool] | None = None
        self._subscription: Any = None

    @property
    def subscribed(self) -> bool:
        return self._subscription is not None

    def refresh(self) -> None:
        published = self._node.get_publishers_info_by_topic(self._topic)
        offers = [offer for offer in published if offer.topic_type in self._kinds]
        self.wrong_type = published[0].topic_type if published and not offers else ""
        own = self._node.get_namespace(), self._node.get_name()
        for offer in offers:
            if offer.node_name != UNNAMED and (offer.node_namespace, offer.node_name) != own:
                known = self._processes.setdefault((offer.node_namespace, offer.node_name), set())
                participant = bytes(offer.endpoint_gid[:12])  # a GUID's prefix
                self.restarts += bool(known) and participant not in known
                known.add(participant)
        if not offers:
            return
        kind = min(offer.topic_type for offer in offers)
        profiles = [offer.qos_profile for offer in offers if offer.topic_type == kind]
        reliable = all(profile.reliability == ReliabilityPolicy.RELIABLE for profile in profiles)
        latched = all(profile.durability == DurabilityPolicy.TRANSIENT_LOCAL for profile in profiles)
        if self._terms != (kind, reliable, latched):
            self.close()
            qos = QoSProfile(
                depth=self._depth if kind.endswith(("/Image", "/RawImage")) else max(self._depth, self._packets),
                reliability=ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT,
                durability=DurabilityPolicy.TRANSIENT_LOCAL if latched else DurabilityPolicy.VOLATILE,
            )
            self._subscription = self._subscribe(self._kinds[kind], qos)
            self._terms, self.reliable = (kind, reliable, latched), reliable

    def close(self) -> None:
        if self._subscription is not None:
            self._node.destroy_subscription(self._subscription)
        self._subscription = self._terms = None

    def _subscribe(self, kind: type, qos: QoSProfile) -> Any:
        # A mismatch of QoS is mended by the next refresh, so rclpy's warning about it would mislead.
        events = SubscriptionEventCallbacks(message_lost=self._on_lost, use_default_callbacks=False)
        return self._node.create_subscription(kind, self._topic, self._callback, qos, event_callbacks=events)

    def _on_lost(self, event: Any) -> None:
        self.lost += event.total_count_change


class Unattended(ReentrantCallbackGroup):  # type: ignore[misc]
    """Keeps a subscription out of the executor's wait set."""

    def can_execute(self, entity: Any) -> bool:
        return False


class PolledFollower(Follower):
    """For fast topics that are seldom needed: keeps the last `keep` messages as bytes, and reads them on `deliver`.

    A message through rclpy's executor costs many times more, whether or not a keyframe ever asks for it.
    """

    def __init__(
        self, node: Node, topic: str, kinds: tuple[type, ...], callback: Callable[[Any], None], keep: int
    ) -> None:
        super().__init__(node, topic, kinds, callback, depth=min(keep, 400))  # Fast DDS holds no more by default
        self._waiting: deque[tuple[bytes, type]] = deque(maxlen=keep)
        self._newest: deque[tuple[bytes, type, int]] = deque(maxlen=min(keep, PEEKED))  # each with its arrival
        self._lock = threading.Lock()

    def refresh(self) -> None:
        with self._lock:
            self._collect()
            super().refresh()

    def deliver(self) -> None:
        """Calls the callback for each message kept. May be called from another thread than `refresh`."""
        with self._lock:
            self._collect()
            waiting, self._waiting = self._waiting, deque(maxlen=self._waiting.maxlen)
        for data, kind in waiting:
            self._callback(deserialize_message(data, kind))

    def peek(self) -> list[tuple[Any, int]]:
        """The last few messages since the last call, each with when it was collected. They are still delivered."""
        with self._lock:
            self._collect()
            newest, self._newest = self._newest, deque(maxlen=self._newest.maxlen)
        return [(deserialize_message(data, kind), arrival) for data, kind, arrival in newest]

    def _collect(self) -> None:
        if (subscription := self._subscription) is not None:
            now = ros_time(self._node)
            with subscription.handle:
                while taken := subscription.handle.take_message(subscription.msg_type, True):
                    self._waiting.append((taken[0], subscription.msg_type))
                    self._newest.append((taken[0], subscription.msg_type, now))

    def _subscribe(self, kind: type, qos: QoSProfile) -> Any:
        return self._node.create_subscription(kind, self._topic, self._callback, qos, callback_group=Unattended())
