"""Frames, with their poses, from ROS 1 and ROS 2 bags.

A bag is read twice: first for its cameras and all its poses, then for its frames. A frame's pose is then known
whether it was written before the frame or after it.
"""

import hashlib
from collections import Counter
from collections.abc import Generator, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from rose_ros.errors import RoseError
from rose_ros.geometry import POSE_TYPES, Locator, info_topic
from rose_ros.geometry.naming import is_world
from rose_ros.settings import Settings
from rose_ros.sources import choosing, depth
from rose_ros.sources.bag_files import Message, Wanted, read_messages
from rose_ros.sources.feed import Feed
from rose_ros.sources.footage import Item, Remark, Skipped, Source, Taken
from rose_ros.sources.schemas import FOXGLOVE, IMAGE_TYPES, INFO_TYPES, TF_TYPES, checking, standard
from rose_ros.sources.tally import Tally
from rose_ros.transports import absolute

OTHER_IMAGES = ("theora_image_transport/msg/Packet", "/FFMPEGPacket", "Video", "Image", "H264Packet")  # to be named
USUAL_POSE_TOPICS = ("/odom", "/pose")  # used where TF has no answer; other names may be goals or other things
FIRST_EXAMINED, EXAMINE_EVERY = 4, 64  # messages of a topic that has not yet proved to be a camera


def read_bag(source: Source, settings: Settings, topics: Sequence[str] = ()) -> Iterator[Item]:
    """The frames of `topics`, or of every camera, and then an account of each."""
    survey = _Survey(source, settings)
    yield from (Remark(loss, lost=True) for loss in survey.losses + _missing_parts(source))
    cameras = yield from survey.choose([absolute(topic) for topic in topics])
    total, count, unreadable = sum(survey.offers[topic].frames for topic in cameras), 0, Counter[str]()
    causes: dict[str, str] = {}
    notes: list[str] = []
    tallies = {topic: Tally(survey.feed(topic, notes)) for topic in cameras}
    # The same filter as in the survey gives each message the same `order`.
    for order, message in enumerate(_messages(source, survey.wanted, []) if cameras else ()):
        if message.type not in IMAGE_TYPES:
            continue
        for feed in (tally.feed for tally in tallies.values()):
            if feed.pairing and feed.pairing.topic == message.topic:
                feed.add_depth(message.stamp, message.parse, message.logged, order)
        if tally := tallies.get(topic := message.topic):
            count += 1
            try:
                tally.add(frames := tally.feed.add(message.parse(), message.logged, order))
                yield from (Taken(frame, count / total, topic) for frame in frames)
            except RoseError as error:
                unreadable[topic] += 1
                causes.setdefault(topic, str(error))
    for topic, tally in tallies.items():
        tally.add(frames := tally.feed.flush(ended=True))
        yield from (Taken(frame, 1.0, topic) for frame in frames)
        yield (account := tally.account(survey.pose_topic))
        if tally.feed.awaits_keyframe:
            yield Remark(f"cannot read {topic}: {account.problem}", lost=True)
        if account.depth_problem and not account.measured:
            notes.append(account.depth_problem)
    yield from map(Remark, notes)
    for topic, cause in causes.items():
        yield Remark(f"{topic}: {unreadable[topic]} unreadable messages were dropped; the first: {cause}", lost=True)


class _Survey:
    """The first pass."""

    def __init__(self, source: Source, settings: Settings) -> None:
        self._settings = settings
        self._pose_topics = (absolute(settings.pose_topic),) if settings.pose_topic else USUAL_POSE_TOPICS
        self.pose_topic = ""
        self.offers: dict[str, choosing.Offer] = {}
        self._stamped: set[str] = set()  # the image topics with a stamp that is not zero
        self._infos: dict[str, list[tuple[int, Message]]] = {}  # each that differs from the one before, by its order
        self._locators: dict[str, Locator] = {}  # by namespace: robots in one bag may name their frames alike
        # Foxglove has no topic for static transforms: those are the ones that it sends only once.
        self._sent_once: dict[tuple[Locator, str], Any] = {}
        self._run = ""
        self.losses: list[str] = []
        for order, message in enumerate(_messages(source, self.wanted, self.losses)):
            # The run is named by content, so that a copy of the bag is the same run.
            self._run = self._run or hashlib.sha256(b"%d" % message.logged + message.data).hexdigest()[:12]
            with suppress(RoseError), checking():  # a damaged pose is as good as none; damaged frames are counted later
                self._take(message, order)
        for (locator, _), link in self._sent_once.items():
            locator.add_transforms(SimpleNamespace(transforms=[link] if link else []), static=True)

    def wanted(self, topic: str, kind: str) -> bool:
        is_pose = kind in POSE_TYPES and absolute(topic) in self._pose_topics
        return is_pose or kind in (*IMAGE_TYPES, *TF_TYPES, *INFO_TYPES) or kind.endswith(OTHER_IMAGES)

    def choose(self, topics: Sequence[str]) -> Generator[Remark | Skipped, None, list[str]]:
        """Says what is not used, and returns the cameras."""
        settings, offers = self._settings, self.offers
        cameras, left = choosing.choose(offers, settings)
        if topics:
            cameras = [topic for topic in dict.fromkeys(topics) if topic in offers and not offers[topic].refusal]
        served = {depth.find_topic(camera, offers, settings) for camera in cameras}
        if topics:
            left = {topic: choosing.NOT_ASKED for topic in offers if topic not in (*topics, *served)}
        if left:
            yield Skipped(left)
        if settings.depth and settings.depth_topic and not any(served):
            yield Remark(f"it has no images on {settings.depth_topic}; its clips get no depth")
        for topic in topics or [topic for topic in offers if topic not in (*left, *served)]:
            if topic not in offers:
                yield Remark(f"it has no images on {topic}; its image topics: {', '.join(offers) or 'none'}", lost=True)
            elif refusal := offers[topic].refusal:
                yield Remark(f"cannot read {topic}: {refusal}", lost=bool(topics) or not cameras)
        if not (topics or offers or self.losses):
            yield Remark("it has no image topics", lost=True)
        if settings.pose_topic and not self.pose_topic:
            yield Remark(f"it has no poses or odometry on {settings.pose_topic}; its clips get no pose")
        return cameras

    def feed(self, camera: str, notes: list[str]) -> Feed:
        """With the poses of the camera's nearest namespace, or else the only ones."""
        spaces = [space for space in self._locators if camera.startswith(f"{space}/") or len(self._locators) == 1]
        locator = self._locator(max(spaces, key=len, default=""))
        feed = Feed(camera, locator, notes.append, threads=self._settings.threads)
        feed.zero_is_time = camera in self._stamped
        self._add_infos(locator, camera)
        if topic := depth.find_topic(camera, self.offers, self._settings):
            feed.pairing = depth.Pairing(topic)
            self._add_infos(locator, topic)
        return feed

    def _add_infos(self, locator: Locator, topic: str) -> None:
        """ROS pairs a calibration with its images by the topic's name, and Foxglove by the frame's."""
        for name, infos in self._infos.items():
            by_frame = infos[0][1].type.startswith(FOXGLOVE) and info_topic(topic) not in self._infos
            for order, info in infos if by_frame or name == info_topic(topic) else ():
                with suppress(RoseError), checking():
                    msg = standard(info.parse())
                    if not by_frame or msg.header.frame_id == self.offers[topic].frame_id:
                        locator.add_camera_info(topic, msg, order)

    def _locator(self, namespace: str) -> Locator:
        if namespace not in self._locators:
            self._locators[namespace] = Locator(self._settings, self._run + namespace, history_s=None)
        return self._locators[namespace]

    def _take(self, message: Message, order: int) -> None:
        topic = message.topic
        if message.type in TF_TYPES:
            locator = self._locator("" if self._settings.pose_topic else topic.rpartition("/")[0])
            msg, static = standard(message.parse()), topic.endswith("static")
            locator.add_transforms(msg, static, order)
            for link in msg.transforms if message.type.startswith(FOXGLOVE) else ():
                key = locator, link.child_frame_id
                self._sent_once[key] = None if key in self._sent_once or is_world(link.header.frame_id) else link
            if not (static or self._settings.pose_topic):
                locator.clock.add_transforms(msg, message.logged)
        elif message.type in POSE_TYPES:
            self.pose_topic = self.pose_topic or topic
            if topic == self.pose_topic:
                self._locator("").add_pose(msg := message.parse(), order)
                self._locator("").clock.add_pose(msg, message.logged, named=bool(self._settings.pose_topic))
        elif message.type in INFO_TYPES:
            infos = self._infos.setdefault(topic, [])
            infos += [] if infos and infos[-1][1].after_stamp == message.after_stamp else [(order, message)]
        else:
            self._take_image(self.offers.setdefault(topic, choosing.Offer()), message)

    def _take_image(self, offer: choosing.Offer, message: Message) -> None:
        offer.frames += 1
        if message.type not in IMAGE_TYPES or not message.is_readable:
            kind = message.type if message.is_readable else f"{message.type} as {message.encoding}"
            offer.refusal = f"{kind} is not read; record the camera's raw, JPEG, PNG, H.264 or H.265 topic"
            return
        if message.topic not in self._stamped and message.stamp:
            self._stamped.add(message.topic)
        if not offer.sound and (offer.frames <= FIRST_EXAMINED or offer.frames % EXAMINE_EVERY == 0):
            offer.examine(message.topic, message.parse())


def _messages(source: Source, wanted: Wanted, losses: list[str]) -> Iterator[Message]:
    for file in source.files:
        try:
            for message in read_messages(file, wanted):
                yield message._replace(topic=absolute(message.topic))
        except RoseError as error:
            losses.append(str(error))


def _missing_parts(source: Source) -> list[str]:
    try:
        metadata = YAML(typ="safe").load(source.path / "metadata.yaml")
        listed = [Path(name).name for name in metadata["rosbag2_bagfile_information"]["relative_file_paths"]]
    except (OSError, YAMLError, KeyError, TypeError):
        return []  # nothing else in it is needed
    present = {file.name.removesuffix(".zstd") for file in source.files}
    return [f"{name}: missing" for name in listed if name.removesuffix(".zstd") not in present]
