"""Real messages and tiny real bags."""

import math
from contextlib import closing

import cv2
import numpy as np
import pytest
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from rose_ros.records import SECOND

PACKET = "std_msgs/Header header\nint32 width\nint32 height\nstring encoding\nuint64 pts\nuint8 flags\nbool is_bigendian\nuint8[] data"  # noqa: E501
FOXGLOVE = "builtin_interfaces/Time timestamp\nstring frame_id\nuint8[] data\nstring format"


class Ros:
    """Builds the messages of ROS 2 or ROS 1, and writes them to bags. Times are seconds after START."""

    START = 1_700_000_000 * SECOND

    def __init__(self, ros1=False):
        self.ros1 = ros1
        self.store = get_typestore(Stores.ROS1_NOETIC if ros1 else Stores.ROS2_JAZZY)
        self.store.register(get_types_from_msg("geometry_msgs/TransformStamped[] transforms", "tf2_msgs/msg/TFMessage"))
        self.store.register(get_types_from_msg(PACKET, "ffmpeg_image_transport_msgs/msg/FFMPEGPacket"))
        for name in "CompressedImage", "CompressedVideo":
            self.store.register(get_types_from_msg(FOXGLOVE, f"foxglove_msgs/msg/{name}"))

    def make(self, name, *values):
        return self.store.types[name.replace("/", "/msg/")](*values)

    def stamp(self, time):
        return self.START + round(time * SECOND)

    def header(self, time, frame):
        stamp = self.make("builtin_interfaces/Time", *divmod(0 if time is None else self.stamp(time), SECOND))
        return self.make("std_msgs/Header", *[0] * self.ros1, stamp, frame)

    def raw(self, values, encoding="rgb8", time=0, **changes):
        fields = {"height": values.shape[0], "width": values.shape[1], "encoding": encoding, "is_bigendian": 0}
        fields |= {"step": values[0].nbytes, "data": np.frombuffer(values.tobytes(), np.uint8)} | changes
        return self.make("sensor_msgs/Image", self.header(time, "optical"), *fields.values())

    def compressed(self, data, label="jpeg", time=0):
        data = cv2.imencode(".jpg", data[..., ::-1])[1].tobytes() if isinstance(data, np.ndarray) else data
        return self.make("sensor_msgs/CompressedImage", self.header(time, "optical"), label, np.frombuffer(data, "u1"))

    def turn(self, yaw):
        return 0.0, 0.0, math.sin(yaw / 2), math.cos(yaw / 2)

    def tf(self, time, parent, child, position, orientation=(0.0, 0.0, 0.0, 1.0)):
        parts = self.make("geometry_msgs/Vector3", *position), self.make("geometry_msgs/Quaternion", *orientation)
        move = self.make("geometry_msgs/Transform", *parts)
        link = self.make("geometry_msgs/TransformStamped", self.header(time, parent), child, move)
        return self.make("tf2_msgs/TFMessage", [link])

    def pose(self, time, frame, position):
        parts = self.make("geometry_msgs/Point", *position), self.make("geometry_msgs/Quaternion", *self.turn(0))
        return self.make("geometry_msgs/PoseStamped", self.header(time, frame), self.make("geometry_msgs/Pose", *parts))

    def info(self, width, height, focal):
        k = np.array([focal, 0, width / 2, 0, focal, height / 2, 0, 0, 1.0])
        rest = np.zeros(9), np.zeros(12), 0, 0, self.make("sensor_msgs/RegionOfInterest", 0, 0, 0, 0, False)
        return self.make("sensor_msgs/CameraInfo", self.header(0, "optical"), height, width, "", np.zeros(0), k, *rest)

    def bag(self, path, entries, storage="MCAP", compression=None):
        """`entries` are (topic, time of recording, message)."""
        if self.ros1:
            writer, serialize = rosbag1.Writer(path), self.store.serialize_ros1
            if compression:
                writer.set_compression(writer.CompressionFormat[compression])
        else:
            writer = rosbag2.Writer(path, version=8, storage_plugin=rosbag2.StoragePlugin[storage])
            serialize = self.store.serialize_cdr
            if compression:
                writer.set_compression(rosbag2.CompressionMode[compression], rosbag2.CompressionFormat.ZSTD)
        connections = {}
        writer.open()
        with closing(writer):
            for topic, time, msg in entries:
                if topic not in connections:
                    connections[topic] = writer.add_connection(topic, msg.__msgtype__, typestore=self.store)
                writer.write(connections[topic], self.stamp(time), serialize(msg, msg.__msgtype__))
        return path


@pytest.fixture(scope="session")
def ros():
    return Ros()


@pytest.fixture(scope="session")
def ros1():
    return Ros(ros1=True)


@pytest.fixture(scope="session")
def picture():
    """(48, 64, 3): smooth, so that chroma and Bayer sampling lose little, and unlike any flip or swap of itself."""
    y, x = np.mgrid[:48, :64]
    return np.dstack([60 + 3 * x, 30 + 3 * y, 200 - x - 2 * y]).astype(np.uint8)


@pytest.fixture(scope="session")
def read():
    """read(path) gives the frames and the remarks of the one recording there."""
    from rose_ros.settings import Settings
    from rose_ros.sources import reading
    from rose_ros.sources.finding import find_sources
    from rose_ros.sources.footage import Remark, Taken

    def run(path, topics=(), **settings):
        (source,) = find_sources(path)
        items = list(reading.read(source, Settings(**settings), topics))
        assert not [i for i in items if isinstance(i, Remark) and "unexpectedly" in i.text]
        return [i for i in items if isinstance(i, Taken)], [i for i in items if isinstance(i, Remark)]

    return run
