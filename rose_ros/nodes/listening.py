"""Listening to a running robot as the recorder would, for `rose doctor`. It publishes nothing and records nothing."""

import os
import re
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions

from rose_ros.doctor import Examination, Finding, check_camera, check_skipped
from rose_ros.doctor.cameras import GAPS
from rose_ros.doctor.findings import split_cure
from rose_ros.errors import RoseError
from rose_ros.nodes.cameras import loss_cure
from rose_ros.nodes.feeds import LiveFeed
from rose_ros.nodes.topics import Follower, camera_kinds, image_topics, other_cameras, resolve, type_cure
from rose_ros.nodes.transforms import Transforms
from rose_ros.records import Frame
from rose_ros.settings import Settings
from rose_ros.sources import choosing, depth
from rose_ros.sources.footage import Skipped
from rose_ros.sources.tally import Tally

DISCOVERY_S, QUIET_S = 5.0, 1.5  # at most; and with no new topic
SAMPLE_S = 3.0  # for one message of each topic
SETTLE_S = 1.0  # for TF, before the first frame and after the last
TICK_S = 0.25
NO_TOPICS = "start the camera's driver; check that ROS_DOMAIN_ID, RMW_IMPLEMENTATION and the network are the robot's"


def check_robot(settings: Settings, topics: Sequence[str] = (), seconds: float = 5.0, tf: str = "/tf") -> Examination:
    """Of `topics`, or of every camera that is published."""
    with _listening(tf) as node:
        named = [resolve(node, topic) for topic in topics]
        published = _discover(node, named)
        result = Examination()
        cameras, others = (named, []) if named else _choose(node, published, settings)
        if cameras:
            _listen(node, cameras, settings, seconds, result)
        elif not others:
            result.findings.append(Finding("fail", "the robot", "camera", "no image topic is published", NO_TOPICS))
        result.findings += others
        return result


@contextmanager
def _listening(tf: str) -> Iterator[Node]:
    if not re.fullmatch(r"/?[A-Za-z]\w*(/[A-Za-z_]\w*)*", tf, re.ASCII):
        raise RoseError(f"{tf[:200]!r} is not a valid topic name")
    context, remapping = rclpy.Context(), ["--ros-args", "-r", f"/tf:={tf}", "-r", f"/tf_static:={tf}_static"]
    rclpy.init(args=remapping, context=context, signal_handler_options=SignalHandlerOptions.NO)
    node = Node(f"rose_doctor_{os.getpid()}", context=context, start_parameter_services=False, enable_rosout=False)
    executor = SingleThreadedExecutor(context=context)
    executor.add_node(node)
    try:
        yield node
    finally:
        executor.shutdown()
        node.destroy_node()
        context.try_shutdown()


def _spin(node: Node, seconds: float, tick: Callable[[], object]) -> None:
    """For so long, or until `tick` gives something true."""
    end = time.monotonic() + seconds
    while not tick() and (now := time.monotonic()) < end:
        while (left := min(now + TICK_S, end) - time.monotonic()) > 0:
            node.executor.spin_once(left)


def _discover(node: Node, named: list[str]) -> list[str]:
    known: list[str] = []
    changed = time.monotonic()

    def is_quiet() -> bool:
        nonlocal known, changed
        if (now := image_topics(node)) != known:
            known, changed = now, time.monotonic()
        return bool(known) and set(named) <= set(known) and time.monotonic() - changed > QUIET_S

    _spin(node, DISCOVERY_S, is_quiet)
    return known


def _choose(node: Node, published: list[str], settings: Settings) -> tuple[list[str], list[Finding]]:
    """As in a bag, by one message of each topic. A subscriber makes a driver encode, so the topics go in rounds."""
    offers = {topic: choosing.Offer() for topic in published}

    def examine(topic: str, msg: object) -> None:
        if not offers[topic].frames:
            offers[topic].frames = 1
            offers[topic].examine(topic, msg)

    def is_done(followers: list[Follower]) -> bool:
        for follower in followers:
            follower.close() if offers[follower.name].frames else follower.refresh()
        return all(offers[follower.name].frames or follower.wrong_type for follower in followers)

    while untried := [topic for topic in choosing.choose(offers, settings)[0] if topic in published]:
        published = [topic for topic in published if topic not in untried]
        followers = [Follower(node, topic, camera_kinds(), partial(examine, topic), depth=1) for topic in untried]
        _spin(node, SAMPLE_S, partial(is_done, followers))
        for follower in followers:
            follower.close()
            if not offers[follower.name].frames:
                offers[follower.name].refusal = _silence(follower)
    cameras, left = choosing.choose(offers, settings)
    served = {depth.find_topic(camera, offers, settings) for camera in cameras}
    refused = [
        Finding("warn" if cameras else "fail", topic, "camera", *split_cure(offer.refusal, GAPS))
        for topic, offer in offers.items()
        if topic not in (*cameras, *left, *served)
    ]
    return cameras, refused + check_skipped(Skipped(left))


def _silence(follower: Follower) -> str:
    if follower.wrong_type:
        return type_cure(follower.wrong_type)
    return f"no frames arrive; {'check that its driver runs' if follower.reliable else loss_cure()}"


def _listen(node: Node, cameras: list[str], settings: Settings, seconds: float, result: Examination) -> None:
    transforms = Transforms(node, settings, tuple(cameras), claims=False)
    tallies: dict[str, Tally] = {}

    def count(topic: str, frame: Frame) -> None:
        tallies[topic].add([frame])

    feeds = {topic: LiveFeed(node, topic, transforms, settings, partial(count, topic), bool) for topic in cameras}
    tallies |= {topic: Tally(live.feed) for topic, live in feeds.items()}

    def tick(with_frames: bool) -> None:
        transforms.refresh()
        published = image_topics(node)
        transforms.locator.deliver()  # only seconds of TF would wait
        for live in feeds.values():
            live.find_depth(published)
            live.refresh() if with_frames else live.follower.close()

    for span, with_frames in (SETTLE_S, False), (seconds, True), (SETTLE_S, False):
        _spin(node, span, partial(tick, with_frames))
    for topic, live in feeds.items():
        live.flush()
        follower, account = live.follower, tallies[topic].account(settings.pose_topic)
        if not live.feed.messages:
            unknown = f"nobody publishes it; {other_cameras(node)}"
            account = replace(account, problem=_silence(follower) if node.count_publishers(topic) else unknown)
        result.findings += check_camera(account, settings, follower.lost, GAPS if follower.reliable else loss_cure())
        result.cameras, result.sample = result.cameras + bool(account.size), result.sample or tallies[topic].sample
