"""Frames, with their poses, from ROS 1 and ROS 2 bags.

A bag is read twice: first for its cameras and all its poses, then for its frames. A frame's pose is then known
whether it was written before the frame or after it.
"""

import hashlib
from collections import Counter
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from rose_ros.errors import RoseError
from rose_ros.geometry import POSE_TYPES, Locator, info_topic, nanoseconds
from rose_ros.records import Frame, Viewpoint
from rose_ros.settings import Settings
from rose_ros.sources import depth, images
from rose_ros.sources.bag_files import TF_TYPES, Message, Wanted, read_messages
from rose_ros.sources.footage import Remark, Source, Taken

IMAGE_TYPES = ("sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage")
PACKET_TYPES = ("/FFMPEGPacket", "/CompressedVideo", "theora_image_transport/msg/Packet")
INFO_TYPE = "sensor_msgs/msg/CameraInfo"
USUAL_POSE_TOPICS = ("/odom", "/pose")  # used where TF has no answer; other names may be goals or other things


@dataclass
class _Camera:
    frames: int = 0
    stamped: bool | None = None  # some stamp is not zero; None until a message could be read
    refusal: str = ""


def read_bag(source: Source, settings: Settings, topics: Sequence[str] = ()) -> Iterator[Taken | Remark]:
    """The frames of `topics`, or of every camera."""
    survey = _Survey(source, settings)
    yield from (Remark(loss, lost=True) for loss in survey.losses + _missing_parts(source))
    cameras = yield from survey.choose([_absolute(topic) for topic in topics])
    total, count, unreadable = sum(camera.frames for camera in cameras.values()), 0, Counter[str]()
    causes: dict[str, str] = {}
    probes: dict[str, Callable[[], Viewpoint]] = {}  # each camera's last frame
    locators = {topic: survey.locator(topic) for topic in cameras}
    pairings = {topic: depth.Pairing(found) for topic in cameras if (found := survey.depth_topic(topic))}
    for topic, pairing in pairings.items():
        survey.add_info(locators[topic], pairing.topic)
    # The same filter as in the survey gives each message the same `order`.
    for order, message in enumerate(_messages(source, survey.wanted, []) if cameras else ()):
        for topic, pairing in pairings.items():
            if message.topic == pairing.topic:
                stamp = message.stamp if cameras[topic].stamped else message.logged
                locate_depth = partial(locators[topic].viewpoint, pairing.topic, stamp=stamp, order=order)
                pairing.add_image(stamp, message.parse, locate_depth)
        if (topic := message.topic) not in cameras or message.type not in IMAGE_TYPES:
            continue
        count += 1
        try:
            msg = message.parse()
        except RoseError as error:
            unreadable[topic] += 1
            causes.setdefault(topic, str(error))
            continue
        stamp = nanoseconds(msg.header.stamp) if cameras[topic].stamped else message.logged
        locate: Callable[[], Viewpoint] = partial(locators[topic].viewpoint, topic, msg.header.frame_id, stamp, order)
        if topic in pairings:
            locate = pairings[topic].add_frame(stamp, msg.header.frame_id, locate)
            probes[topic] = locate
        yield Taken(Frame(stamp, partial(images.decode, msg), locate), count / total, topic)
    for topic, pairing in pairings.items():
        if latest := probes.get(topic):
            latest()  # keyframes may not have been located yet
        if pairing.problem or not pairing.used:
            cause = f"no frame of {topic} has a pose, CameraInfo and a depth image within 0.1 s"
            yield Remark(pairing.problem or f"the depth on {pairing.topic} is not used: {cause}")
    for topic, cause in causes.items():
        yield Remark(f"{topic}: {unreadable[topic]} unreadable messages were dropped; the first: {cause}", lost=True)


class _Survey:
    """The first pass."""

    def __init__(self, source: Source, settings: Settings) -> None:
        self._settings = settings
        self._pose_topics = (_absolute(settings.pose_topic),) if settings.pose_topic else USUAL_POSE_TOPICS
        self._pose_topic = ""
        self._cameras: dict[str, _Camera] = {}
        self._infos: dict[str, Message] = {}
        self._locators: dict[str, Locator] = {}  # by namespace: robots in one bag may name their frames alike
        self._run = ""
        self.losses: list[str] = []
        for order, message in enumerate(_messages(source, self.wanted, self.losses)):
            # The run is named by content, so that a copy of the bag is the same run.
            self._run = self._run or hashlib.sha256(b"%d" % message.logged + message.data).hexdigest()[:12]
            with suppress(RoseError):  # a damaged pose is as good as none; damaged frames are counted later
                self._take(message, order)

    def wanted(self, topic: str, kind: str) -> bool:
        is_pose = kind in POSE_TYPES and _absolute(topic) in self._pose_topics
        return is_pose or kind in (*IMAGE_TYPES, *TF_TYPES, INFO_TYPE) or kind.endswith(PACKET_TYPES)

    def choose(self, topics: Sequence[str]) -> Generator[Remark, None, dict[str, _Camera]]:
        """Says what cannot be used, and returns the rest."""
        usable = {topic: camera for topic, camera in self._cameras.items() if not camera.refusal}
        depths = {depth.find_topic(topic, self._cameras, replace(self._settings, depth=True)) for topic in usable}
        usable = {topic: camera for topic, camera in usable.items() if topic not in depths or topic in topics}
        if self._settings.depth and self._settings.depth_topic and not any(depths):
            yield Remark(f"it has no images on {self._settings.depth_topic}; its clips get no depth")
        for topic in topics or [topic for topic in self._cameras if topic not in depths]:
            if topic not in self._cameras:
                known = ", ".join(self._cameras) or "none"
                yield Remark(f"it has no images on {topic}; its image topics: {known}", lost=True)
            elif refusal := self._cameras[topic].refusal:
                yield Remark(f"cannot read {topic}: {refusal}", lost=bool(topics) or not usable)
            elif self._cameras[topic].stamped is False:
                yield Remark(f"the stamps on {topic} are zero; the times of recording are used")
        if not (topics or self._cameras or self.losses):
            yield Remark("it has no image topics", lost=True)
        if self._settings.pose_topic and not self._pose_topic:
            yield Remark(f"it has no poses or odometry on {self._settings.pose_topic}; its clips get no pose")
        return {topic: camera for topic, camera in usable.items() if topic in topics or not topics}

    def locator(self, camera: str) -> Locator:
        """The one of the camera's nearest namespace, or else the only one."""
        spaces = [space for space in self._locators if camera.startswith(f"{space}/") or len(self._locators) == 1]
        self.add_info(locator := self._locator(max(spaces, key=len, default="")), camera)
        return locator

    def add_info(self, locator: Locator, topic: str) -> None:
        if info := self._infos.get(info_topic(topic)):
            with suppress(RoseError):
                locator.add_camera_info(topic, info.parse())

    def depth_topic(self, camera: str) -> str:
        return depth.find_topic(camera, self._cameras, self._settings)

    def _locator(self, namespace: str) -> Locator:
        if namespace not in self._locators:
            self._locators[namespace] = Locator(self._settings, self._run + namespace, history_s=None)
        return self._locators[namespace]

    def _take(self, message: Message, order: int) -> None:
        topic = message.topic
        if message.type in TF_TYPES:
            namespace = "" if self._settings.pose_topic else topic.rpartition("/")[0]
            self._locator(namespace).add_transforms(message.parse(), topic.endswith("tf_static"), order)
        elif message.type in POSE_TYPES:
            self._pose_topic = self._pose_topic or topic
            if topic == self._pose_topic:
                self._locator("").add_pose(message.parse(), order)
        elif message.type == INFO_TYPE:
            self._infos[topic] = message
        else:
            self._take_image(self._cameras.setdefault(topic, _Camera()), message)

    def _take_image(self, camera: _Camera, message: Message) -> None:
        camera.frames += 1
        if message.type not in IMAGE_TYPES:
            camera.refusal = f"{message.type} holds video packets; record the camera's raw, JPEG or PNG topic"
        elif not camera.stamped or camera.refusal:
            msg = message.parse()
            camera.stamped = nanoseconds(msg.header.stamp) != 0
            try:
                images.check_kind(msg)
                camera.refusal = ""
            except images.NotACamera as error:
                camera.refusal = str(error)


def _absolute(topic: str) -> str:
    return "/" + topic.lstrip("/")


def _messages(source: Source, wanted: Wanted, losses: list[str]) -> Iterator[Message]:
    for file in source.files:
        try:
            for message in read_messages(file, wanted):
                yield message._replace(topic=_absolute(message.topic))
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
