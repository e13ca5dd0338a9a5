"""Messages of other packages, in the shape of their counterparts in `sensor_msgs` and `tf2_msgs`."""

import base64
import json
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from types import SimpleNamespace
from typing import Any

from rose_ros.errors import RoseError
from rose_ros.records import SECOND

FFMPEG_PACKET = "ffmpeg_image_transport_msgs/msg/FFMPEGPacket"
FOXGLOVE = "foxglove_msgs/msg/"
IMAGE_TYPES = (
    "sensor_msgs/msg/Image",
    "sensor_msgs/msg/CompressedImage",
    FFMPEG_PACKET,
    *(FOXGLOVE + name for name in ("RawImage", "CompressedImage", "CompressedVideo")),
)
INFO_TYPES = "sensor_msgs/msg/CameraInfo", FOXGLOVE + "CameraCalibration"
ROS_TF_TYPES = "tf2_msgs/msg/TFMessage", "tf/msg/tfMessage"
TF_TYPES = *ROS_TF_TYPES, FOXGLOVE + "FrameTransform", FOXGLOVE + "FrameTransforms"

_TIME = "builtin_interfaces/Time timestamp"
_PACKED = f"{_TIME}, string frame_id, uint8[] data, string format"
# The fields of the types that no ROS distribution has built in.
DEFINITIONS = dict.fromkeys(ROS_TF_TYPES, "geometry_msgs/TransformStamped[] transforms") | {
    FFMPEG_PACKET: "std_msgs/Header header, int32 width, int32 height, string encoding, uint64 pts, uint8 flags, "
    "bool is_bigendian, uint8[] data",
    FOXGLOVE + "CompressedImage": _PACKED,
    FOXGLOVE + "CompressedVideo": _PACKED,
    FOXGLOVE + "RawImage": f"{_TIME}, string frame_id, uint32 width, uint32 height, string encoding, uint32 step, "
    "uint8[] data",
    FOXGLOVE + "CameraCalibration": f"{_TIME}, string frame_id, uint32 width, uint32 height, string distortion_model, "
    "float64[] d, float64[9] k, float64[9] r, float64[12] p",
    FOXGLOVE + "FrameTransform": f"{_TIME}, string parent_frame_id, string child_frame_id, "
    "geometry_msgs/Vector3 translation, geometry_msgs/Quaternion rotation",
    FOXGLOVE + "FrameTransforms": "foxglove_msgs/FrameTransform[] transforms",
}


def type_name(schema: str) -> str:
    """As ROS 2 has it, from a schema's name in ROS 1, protobuf, JSON or IDL."""
    parts = re.split(r"[/.]|::", schema)
    return f"{'foxglove_msgs' if parts[0] == 'foxglove' else parts[0]}/msg/{parts[-1]}"


def standard(msg: Any) -> Any:
    """Any of the types above -> an Image, CompressedImage, CameraInfo or TFMessage."""
    if hasattr(msg, "pts"):
        return SimpleNamespace(header=msg.header, format=f"video {msg.encoding}", data=msg.data)
    if hasattr(msg, "parent_frame_id"):
        return SimpleNamespace(transforms=[_link(msg)])
    if hasattr(msg, "transforms") and any(hasattr(link, "parent_frame_id") for link in msg.transforms[:1]):
        return SimpleNamespace(transforms=list(map(_link, msg.transforms)))
    if not hasattr(msg, "timestamp"):
        return msg
    names = "format", "data", "width", "height", "encoding", "step", "distortion_model", *"dkpDKP"
    fields = {name: getattr(msg, name) for name in names if hasattr(msg, name)}
    return SimpleNamespace(header=_header(msg.timestamp, getattr(msg, "frame_id", "")), is_bigendian=0, **fields)


@contextmanager
def checking() -> Iterator[None]:
    """Around the reading of a message's fields, since JSON may hold anything."""
    try:
        yield
    except (AttributeError, TypeError, ValueError) as error:
        raise RoseError(f"a message lacks a field, or has one of the wrong kind ({error})") from None


def parse_json(data: bytes) -> Any:
    def fields(given: dict[str, Any]) -> Any:
        return SimpleNamespace(**given | ({"data": base64.b64decode(given["data"])} if "data" in given else {}))

    return json.loads(data, object_hook=fields)


@lru_cache(16)
def protobuf_parser(descriptors: bytes, name: str) -> Callable[[bytes], Any]:
    """From the FileDescriptorSet that an MCAP file has as the schema."""
    from google.protobuf import descriptor_pb2, message_factory

    files = {file.name: file for file in descriptor_pb2.FileDescriptorSet.FromString(descriptors).file}
    parser: Callable[[bytes], Any] = message_factory.GetMessages(list(files.values()))[name].FromString
    return parser


def _link(link: Any) -> Any:
    move = SimpleNamespace(translation=link.translation, rotation=link.rotation)
    header = _header(link.timestamp, link.parent_frame_id)
    return SimpleNamespace(header=header, child_frame_id=link.child_frame_id, transform=move)


def _header(time: Any, frame_id: str) -> Any:
    whole, part = (
        next((int(getattr(time, name)) for name in names if hasattr(time, name)), 0)
        for names in (("sec", "seconds"), ("nanosec", "nsec", "nanos"))
    )
    sec, nanosec = divmod(whole * SECOND + part, SECOND)
    return SimpleNamespace(stamp=SimpleNamespace(sec=sec, nanosec=nanosec), frame_id=str(frame_id))
