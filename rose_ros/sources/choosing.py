"""Which of a robot's or a bag's image topics are cameras to read, and why the others are not."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from rose_ros.errors import RoseError
from rose_ros.settings import Settings
from rose_ros.sources import depth, images, schemas
from rose_ros.transports import TRANSPORTS, base_topic, transport

# What image_proc makes of one camera, in the same namespace. The first is best.
PROCESSED = ("image_raw", "image_color", "image_rect_color", "image", "image_mono", "image_rect")
COMPLETE = 0.8  # of the frames of a camera's fullest topic

SAME_CAMERA = "the same camera again"
OTHER_DEPTH = "depth that is not needed"
NOT_ASKED = "not among the topics given"


@dataclass
class Offer:
    """What is known of an image topic."""

    frames: int = 0
    refusal: str = ""  # why it is no camera
    sound: bool = False  # a message of it could be read
    frame_id: str = ""

    def examine(self, topic: str, msg: Any) -> None:
        """Reads no pixels, but for telling infrared from depth."""
        try:
            with schemas.checking():
                msg = images.unpacked(schemas.standard(msg))
                self.frame_id, self.refusal = msg.header.frame_id, ""
                if not images.video_codec(msg):
                    images.frame_bytes(images.as_mono16(msg) if images.is_infrared(msg, topic) else msg)
            self.sound = True
        except images.NotACamera as error:
            self.refusal = str(error)
        except RoseError:  # counted when it is decoded
            pass


def choose(offers: Mapping[str, Offer], settings: Settings) -> tuple[list[str], dict[str, str]]:
    """The cameras, and the other topics that there is an everyday reason to leave, each with that reason."""
    usable = [topic for topic, offer in offers.items() if not offer.refusal]
    depths = {
        base_topic(name)
        for topic in usable
        for each in (settings, replace(settings, depth_topic=""))
        for name in depth.candidates(topic, each)
        if base_topic(name) != base_topic(topic)
    }
    groups: dict[tuple[str, ...], list[str]] = {}
    for topic in offers:
        if base_topic(topic) not in depths:
            groups.setdefault(_camera_of(topic, offers), []).append(topic)
    cameras = [best for group in groups.values() if not offers[best := _best(group, offers)].refusal]
    served = {depth.find_topic(camera, offers, settings) for camera in cameras}
    left = {topic: OTHER_DEPTH for topic in offers if base_topic(topic) in depths}
    left |= {topic: OTHER_DEPTH for topic in offers if cameras and "depth" in topic and topic not in usable}
    left |= {topic: SAME_CAMERA for group in groups.values() if set(group) & set(cameras) for topic in group}
    return cameras, {topic: reason for topic, reason in left.items() if topic not in (*cameras, *served)}


def _camera_of(topic: str, offers: Mapping[str, Offer]) -> tuple[str, ...]:
    namespace, _, name = base_topic(topic).rpartition("/")
    frames = (offer.frame_id for other, offer in offers.items() if base_topic(other) == base_topic(topic))
    return (namespace, max(frames)) if name in PROCESSED else (base_topic(topic),)


def _best(group: list[str], offers: Mapping[str, Offer]) -> str:
    most = max((offers[topic].frames for topic in group if offers[topic].sound), default=0)

    def flaws(topic: str) -> tuple[int, ...]:
        offer, name = offers[topic], base_topic(topic).rpartition("/")[2]
        stage = PROCESSED.index(name) if name in PROCESSED else 0
        partial = offer.frames < COMPLETE * most
        return bool(offer.refusal), not offer.sound, partial, stage, TRANSPORTS.index(transport(topic))

    return min(group, key=flaws)
