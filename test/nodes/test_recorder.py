import os
import signal
import subprocess
import sys
import time

import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from geometry_msgs.msg import PoseStamped
from nav_msgs.msg import Odometry
from rcl_interfaces.srv import DescribeParameters
from rclpy.qos import ReliabilityPolicy
from sensor_msgs.msg import Image
from std_msgs.msg import String

from rose_ros import srv
from rose_ros.demo import footage
from rose_ros.geometry import nanoseconds
from rose_ros.memory import Memory
from rose_ros.nodes import shipped
from rose_ros.nodes.messages import image_message, time_message
from rose_ros.records import SECOND, Identity

SMALL = (160, 120)  # fits Fast DDS's default buffers, so that best-effort loses none


def test_clips_are_announced_with_their_camera_and_robot(robot):
    garage, cup, park = robot.scenes.values()
    assert (cup.source, cup.camera, cup.robot, cup.open) == ("/front/image_raw", "/front/image_raw", "tester", False)
    assert nanoseconds(garage.end) < nanoseconds(cup.start) < nanoseconds(cup.end) < nanoseconds(park.start)
    status = robot.status("recorder: camera /front/image_raw")
    assert (status["last_clip"], status["queue"], status["pose_frame"]) == (park.id, "0", "map")


def test_follows_a_publisher_that_starts_late_and_restarts_with_another_qos(robot):
    for reliable in (True, False, True):
        wanted = ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT
        with robot.camera("/qos", reliable) as player:
            robot.until(
                lambda w=wanted: (
                    [s.qos_profile.reliability for s in robot.node.get_subscriptions_info_by_topic("/qos")] == [w]
                )
            )
            assert robot.record(player, footage.pan("bricks", 4, SMALL)).camera == "/qos"


def test_object_in_a_clip_that_is_still_open_is_found(robot):
    camera, shuttle = "/jpeg/image_raw/compressed", image_message(footage.thing("shuttle"))
    with robot.camera(camera) as player:
        frames = [player.encode(footage.place(f, "shuttle", (90, 90, 130, 290))) for f in footage.pan("gravel", 9)]
        timer = robot.node.create_timer(0.2, lambda: player.send(frames[time.time_ns() // 10**8 % 9], time.time_ns()))
        robot.until(lambda: any(clip.open for clip in robot.call(srv.ListClips, "list_clips", camera=camera).clips))
        reply = robot.call(srv.Search, "search", images=[shuttle], camera=camera)
        robot.node.destroy_timer(timer)
    assert reply.seen and reply.matches[0].clip.open
    robot.until(lambda: reply.clip_ids[0] in [clip.id for clip in robot.clips])  # closed by the silence alone


def test_stamps_of_zero_become_the_time_of_arrival_and_that_is_said_once(robot):
    before = time.time_ns()
    with robot.camera("/zero") as player:
        for frame in footage.pan("coins", 4, SMALL):
            player.send(player.encode(frame), 0)
            time.sleep(0.2)
    robot.trigger("split")
    assert before < nanoseconds(robot.clip("/zero").start) < time.time_ns()
    assert robot.recorder.log.count("/zero has stamps of zero") == robot.recorder.log.count("no pose for /zero") == 1


def test_stamps_that_stand_still_are_reported(robot):
    with robot.camera("/zero") as player:
        frame = player.encode(next(footage.pan("coins", 1, SMALL)))
        status = robot.status("recorder: camera /zero", lambda s: player.send(frame, 5) or "still" in s["message"])
    assert status["level"] == DiagnosticStatus.WARN


def test_depth_topic_gets_one_message_and_its_frames_are_counted(robot):
    with robot.camera("/depth") as player:

        def send_until_reported(status):
            player.send(Image(width=4, height=4, step=8, encoding="16UC1", data=bytes(32)), time.time_ns())
            return int(status["frames_unreadable"]) > 1 and status["level"] == DiagnosticStatus.ERROR

        status = robot.status("recorder: camera /depth", send_until_reported)
    assert "cannot read /depth: 16UC1 is a depth encoding" in status["message"]
    assert robot.recorder.log.count("cannot read /depth") == 1


def test_topic_of_another_type_is_named_with_its_type(robot):
    publisher = robot.node.create_publisher(String, "/packets", 1)
    status = robot.status("recorder: camera /packets", lambda status: status["level"] == DiagnosticStatus.ERROR)
    assert "/packets: its type is std_msgs/msg/String" in status["message"]
    robot.node.destroy_publisher(publisher)


def test_silent_topic_gets_a_warning_that_lists_the_image_topics(robot):
    with robot.camera("/qos"):
        status = robot.status("recorder: camera /misspelt", lambda status: "/qos" in status["message"])
    assert status["level"] == DiagnosticStatus.WARN and "/rose/picture" not in status["message"]
    assert robot.recorder.log.count("no frames on /misspelt") == 1


def test_frames_lost_on_best_effort_get_the_cure_named(robot):
    with robot.camera("/qos", reliable=False) as player:
        small, huge = (player.encode(next(footage.pan("bricks", 1, size))) for size in (SMALL, (1920, 1080)))

        def flood(status):
            for frame in (small, huge, huge, huge):
                player.send(frame, time.time_ns())
            time.sleep(0.3)
            return "loses frames" in status["message"]

        status = robot.status("recorder: camera /qos", flood)
    assert str(shipped("config/fastdds.xml")) in status["message"] and int(status["frames_lost"])


def test_parameters_have_descriptions_and_ranges(robot):
    (descriptor,) = robot.call(DescribeParameters, "recorder/describe_parameters", names=["clip_seconds"]).descriptors
    assert "longest clip" in descriptor.description
    assert descriptor.floating_point_range[0].to_value == 300


@pytest.mark.parametrize(("number", "kind"), [(signal.SIGINT, PoseStamped), (signal.SIGTERM, Odometry)])
def test_stop_signal_saves_and_announces_the_open_clip_with_poses_from_a_topic(other_robot, number, kind):
    recorder = other_robot.start("recorder", cameras="/stopping", pose_topic="/where", clip_seconds=20)
    poses = other_robot.node.create_publisher(kind, "/where", 10)
    other_robot.until(poses.get_subscription_count)
    with other_robot.camera("/stopping") as player:
        for index, frame in enumerate(footage.pan("garage", 4, SMALL)):
            pose, stamp = kind(), 100 * SECOND + index * SECOND // 5
            pose.header.frame_id, pose.header.stamp = "odom", time_message(stamp)
            getattr(pose.pose, "pose", pose.pose).position.x = 7.0
            poses.publish(pose)
            player.send(player.encode(frame), stamp)
            time.sleep(0.2)
        other_robot.status("recorder: camera /stopping", lambda status: status["frames"] == "4")
        assert recorder.stop(number) == 0
    clip = other_robot.clip("/stopping")
    saved = Memory(other_robot.memory).load(clip.id)
    assert not saved.clip.open and saved.clip.end == stamp
    assert saved.keyframes[0].viewpoint.base.position[0] == 7.0
    assert "Traceback" not in recorder.log


def test_pause_survives_a_kill_and_clips_close_while_simulated_time_stands_still(other_robot):
    recorder = other_robot.start("recorder", cameras=["/paused"])
    other_robot.trigger("pause")
    recorder.stop(signal.SIGKILL)
    other_robot.start("recorder", cameras=["/paused"], use_sim_time=True)
    with other_robot.camera("/paused") as player:
        frames = [player.encode(frame) for frame in footage.pan("garage", 4, SMALL)]
        other_robot.status("recorder: camera /paused", lambda s: player.send(frames[0], SECOND) or int(s["frames"]))
        assert other_robot.status("recorder: memory")["message"] == "paused"
        other_robot.trigger("resume")
        for index, frame in enumerate(frames):
            player.send(frame, 50 * SECOND + index * SECOND // 5)
        clip = other_robot.clip("/paused")
    assert nanoseconds(clip.start) == 50 * SECOND
    assert len(Memory(other_robot.memory).clips()) == 1


def test_disk_without_room_turns_diagnostics_to_error(other_robot):
    other_robot.start("recorder", cameras=["/full"], min_free_mb=10**9)
    with other_robot.camera("/full") as player:
        player.play((index / 5, frame) for index, frame in enumerate(footage.pan("garage", 4, SMALL)))
    status = other_robot.status("recorder: memory", lambda status: status["level"] == DiagnosticStatus.ERROR)
    assert "min_free_mb" in status["message"]


def test_executable_runs_on_its_own_venv_whatever_the_path():
    finished = subprocess.run(
        [f"{sys.prefix}/lib/rose_ros/recorder"], env=os.environ | {"PATH": os.defpath}, capture_output=True, text=True
    )
    assert "no camera is given" in finished.stderr


LARGE_CAMERA = """
from rose_ros.demo import footage
from rose_ros.nodes.client import Client
from rose_ros.nodes.player import Player

with Client() as client:
    frames = enumerate(footage.pan("garage", 20, (1920, 1080)))
    Player(client.node, "/large", reliable=False).wait_for_subscriber().play((i / 10, frame) for i, frame in frames)
"""


def test_shipped_profile_carries_large_frames_on_best_effort(other_robot, monkeypatch):
    monkeypatch.setenv("FASTRTPS_DEFAULT_PROFILES_FILE", str(shipped("config/fastdds.xml")))
    other_robot.start("recorder", cameras=["/large"])
    subprocess.run([sys.executable, "-c", LARGE_CAMERA], check=True, timeout=60)
    assert int(other_robot.status("recorder: camera /large")["frames"]) >= 15


@pytest.mark.parametrize(
    ("parameters", "cause"),
    [
        ({"cameras": ["/not a topic"]}, "'/not a topic' is not a valid topic name"),
        ({"cameras": ["/a"], "clip_seconds": 0.1}, "clip_seconds"),
        ({"cameras": ["/a"], "picture": False}, "it is called 'pictures'"),
        ({"cameras": ["/a"], "robot": True}, "robot is True; it must be text"),
        ({"cameras": ["/a"], "weights": "/no/such/folder"}, "rose weights"),
        ({"cameras": ["/a"]}, "features of another network"),
    ],
)
def test_bad_set_up_ends_with_its_cause(other_robot, parameters, cause):
    Memory(other_robot.memory).adopt(Identity("default", "dictionary", "of another network"))
    recorder = other_robot.start("recorder", wait=False, **parameters)
    assert recorder.process.wait(60) == 1
    assert cause in recorder.log and "Traceback" not in recorder.log
