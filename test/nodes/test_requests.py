"""Every request gets a reply, and a goal is one that holds now."""

import subprocess
import sys
import time

from rose_ros import srv
from rose_ros.demo import footage
from rose_ros.memory import Memory
from rose_ros.memory.merge import merge
from rose_ros.nodes.messages import image_message
from rose_ros.nodes.worker import MAX_REQUESTS

CUP = srv.Search.Request(images=[image_message(footage.thing("cup"))], camera="/front/image_raw", top_k=1)


def flood(robot, count):
    client = robot.node.create_client(srv.Search, f"{robot.namespace}/search")
    assert client.wait_for_service(60)
    return [(time.sleep(0.02), client.call_async(CUP))[1] for _ in range(count)]


def test_a_burst_of_searches_is_answered_in_full_and_holds_up_no_quick_service(robot):
    calls = flood(robot, 25)
    assert robot.call(srv.ListClips, "list_clips").clips and not all(call.done() for call in calls)
    robot.until(lambda: all(call.done() for call in calls))
    replies = [call.result() for call in calls]
    assert all(reply.seen or reply.message.startswith("busy") for reply in replies)
    assert MAX_REQUESTS <= sum(reply.seen for reply in replies) < 25


def test_a_shutdown_answers_the_searches_that_are_open(robot, other_robot):
    merge(Memory(other_robot.memory), [robot.memory])
    node = other_robot.start("search")
    calls = flood(other_robot, MAX_REQUESTS + 1)
    other_robot.until(calls[-1].done)
    assert node.stop() == 0
    other_robot.until(lambda: all(call.done() for call in calls))
    assert any("shutting down" in call.result().message for call in calls)


def test_a_goal_from_an_earlier_run_is_not_offered(robot, other_robot):
    merge(Memory(other_robot.memory), [robot.memory])
    other_robot.start("search")
    now, earlier = (one.client.call(srv.Search, "search", CUP) for one in (robot, other_robot))
    assert now.matches[0].has_goal and earlier.matches[0].has_pose and not earlier.matches[0].has_goal
    assert "earlier runs" in earlier.message


SLAM = """
import time, rclpy
from rose_ros.nodes.transforms import PoseStamped

rclpy.init()
publisher = rclpy.create_node("slam").create_publisher(PoseStamped, "/slam_pose", 1)
while not publisher.get_subscription_count():
    time.sleep(0.05)
time.sleep(1.5)
"""


def test_a_localiser_that_is_started_again_begins_a_new_run(other_robot):
    recorder, runs = other_robot.start("recorder", cameras=["/unused"], pose_topic="/slam_pose"), []
    for _ in range(2):
        subprocess.run([sys.executable, "-c", SLAM], check=True, timeout=60)
        runs += [path.name for path in other_robot.memory.glob("claim-run-*")]
    assert len(set(runs)) == len(runs) == 2 and recorder.log.count("was started again") == 1
