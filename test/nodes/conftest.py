"""Real nodes on real DDS, on this machine only. One robot runs for the whole session."""

import platform
import sys
import threading
import time
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec

import pytest

if (sys.platform, platform.machine()) != ("linux", "x86_64") and find_spec("rclpy") is None:
    pytest.skip("ROS 2 is not sourced, and PyPI has it only for x86_64 Linux", allow_module_level=True)

from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import TransformStamped
from sensor_msgs.msg import CameraInfo
from std_srvs.srv import Trigger

from rose_ros import msg
from rose_ros.demo import footage
from rose_ros.demo.stage import RunningNode, isolate
from rose_ros.geometry import nanoseconds
from rose_ros.nodes.client import Client
from rose_ros.nodes.messages import time_message
from rose_ros.nodes.player import Player
from rose_ros.nodes.topics import LATCHED
from rose_ros.nodes.transforms import TFMessage
from rose_ros.records import SECOND

isolate()

CAMERAS = ["/front/image_raw", "/jpeg/image_raw/compressed", "/qos", "/zero", "/depth", "/packets", "/misspelt"]


class Robot:
    """A client in one namespace, which keeps all that the nodes there publish."""

    def __init__(self, client, namespace, folder, stack, until):
        self.client, self.node, self.namespace, self.folder, self.until = client, client.node, namespace, folder, until
        self.memory = folder / "memory"
        self._stack = stack
        self._statuses = {}
        self.clips = self.listen(msg.Clip, f"{namespace}/clips")
        self.node.create_subscription(DiagnosticArray, "/diagnostics", self._on_diagnostics, 50)

    def start(self, name, wait=True, **parameters):
        log = self.folder / f"{name}-{time.monotonic_ns()}.log"
        parameters = {"memory": self.memory, "min_free_mb": 0} | parameters
        parameters = {key: value for key, value in parameters.items() if value is not None}
        running = self._stack.enter_context(RunningNode(name, log, self.namespace, **parameters))
        return running.wait_until_ready() if wait else running

    def listen(self, kind, topic, qos=100):
        heard = []
        self.node.create_subscription(kind, topic, heard.append, qos)
        return heard

    def call(self, kind, service, **fields):
        return self.client.call(kind, service, kind.Request(**fields))

    def trigger(self, verb):
        assert self.call(Trigger, f"recorder/{verb}").success

    @contextmanager
    def camera(self, topic, reliable=True):
        player = Player(self.node, topic, reliable)
        yield player.wait_for_subscriber()
        player.close()

    def record(self, player, frames, fps=5):
        """Plays frames as one clip, and returns its announcement."""
        start = player.play((index / fps, frame) for index, frame in enumerate(frames))
        time.sleep(0.2)
        self.trigger("split")
        return self.clip(player.publisher.topic_name, start)

    def clip(self, camera, after=0):
        return self.until(
            lambda: next((c for c in self.clips if c.camera == camera and nanoseconds(c.end) >= after), 0)
        )

    def status(self, part, condition=lambda status: True):
        """Waits for a new status that meets `condition`. Its values are in a dict, beside `level` and `message`."""
        name = f"{self.namespace}/{part}"
        self._statuses.pop(name, None)
        return self.until(lambda: (status := self._statuses.get(name)) and condition(status) and status)

    def _on_diagnostics(self, array):
        for status in array.status:
            values = {value.key: value.value for value in status.values}
            self._statuses[status.name] = values | {"level": status.level, "message": status.message}


@contextmanager
def _robot(namespace, folder, until):
    with ExitStack() as stack:
        yield Robot(stack.enter_context(Client(namespace)), namespace, folder, stack, until)


@pytest.fixture
def other_robot(tmp_path, until):
    """In a namespace of its own, with no nodes started."""
    with _robot(f"/robot{time.monotonic_ns()}/rose", tmp_path, until) as robot:
        yield robot


@pytest.fixture(scope="package")
def robot(tmp_path_factory, until):
    """Both nodes in /rose. It has driven along the map's x axis at 1 m/s, past `scenes`, and saw the cup in one."""
    with _robot("/rose", tmp_path_factory.mktemp("robot"), until) as robot:
        robot.recorder = robot.start("recorder", cameras=CAMERAS, robot="tester")
        robot.search = robot.start("search")
        with _driving(robot), robot.camera(CAMERAS[0]) as player:
            cup = [footage.place(f, "cup") if 5 <= i < 10 else f for i, f in enumerate(footage.pan("launchpad", 15))]
            films = {"garage": footage.pan("garage", 8), "cup": cup, "park": footage.pan("park", 8)}
            robot.scenes = {name: robot.record(player, frames) for name, frames in films.items()}
        yield robot


def _link(parent, child, stamp, position, orientation=(0.0, 0.0, 0.0, 1.0)):
    link = TransformStamped(child_frame_id=child)
    link.header.frame_id, link.header.stamp = parent, time_message(stamp)
    p, q = link.transform.translation, link.transform.rotation
    p.x, p.y, p.z, q.x, q.y, q.z, q.w = (*position, *orientation)
    return link


@contextmanager
def _driving(robot):
    """The base is at (10 + seconds since robot.departure, 2) on the map, and the camera 0.2 m ahead and 0.5 m up."""
    robot.departure = time.time_ns()
    static = robot.node.create_publisher(TFMessage, "/tf_static", LATCHED)
    static.publish(
        TFMessage(transforms=[_link("base_link", "camera_optical", 0, (0.2, 0.0, 0.5), (-0.5, 0.5, -0.5, 0.5))])
    )
    info = robot.node.create_publisher(CameraInfo, "/front/camera_info", LATCHED)
    info.publish(CameraInfo(width=640, height=480, k=[200.0, 0.0, 320.0, 0.0, 200.0, 240.0, 0.0, 0.0, 1.0]))
    moving, arrived = robot.node.create_publisher(TFMessage, "/tf", 100), threading.Event()

    def drive():
        while not arrived.wait(0.02):
            now = time.time_ns()
            moving.publish(TFMessage(transforms=[_link("map", "odom", now, (10.0, 2.0, 0.0))]))
            moving.publish(
                TFMessage(transforms=[_link("odom", "base_link", now, ((now - robot.departure) / SECOND, 0.0, 0.0))])
            )

    thread = threading.Thread(target=drive, daemon=True)
    thread.start()
    robot.until(lambda: all(publisher.get_subscription_count() for publisher in (static, info, moving)))
    yield
    arrived.set()
    thread.join()
