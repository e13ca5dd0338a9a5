"""Asks where a taught object is, drives to each of its places in turn with Nav2, and confirms it on arrival.

python go_to_object.py "blue mug"
"""

import sys
import time

import rclpy
from action_msgs.msg import GoalStatus
from rclpy.action import ActionClient
from rclpy.utilities import remove_ros_args

from rose_ros.action import FindObject

SERVER_S = 10.0
CONFIRM_S = 10.0  # a parked camera's view reaches the memory every 5 s
REACH = 0.5  # m: how far from its place the object may be on arrival


def go_to(name, find, drive, now):
    """Returns why it could not, or None. `find` takes a goal's fields, and `drive` a pose; it says if it arrived."""
    found = find(object_name=name, latest=True)
    places = [place for place in found.places if place.has_goal and not place.gone]
    if not places:
        return f"{name} is at no known place: {found.message}"
    for place in places:
        if drive(place.goal) and confirm(name, place, find, now()):
            return None
    return f"{name} was not confirmed at any of its {len(places)} places"


def confirm(name, place, find, arrival):
    deadline = time.monotonic() + CONFIRM_S
    there = {"near": place.position, "run": place.run, "radius": REACH + place.position_error, "near_object": True}
    while time.monotonic() < deadline:
        if find(object_name=name, since=arrival, top_k=1, **there).seen:
            return True
        time.sleep(0.5)
    return False


def run_action(node, client, goal):
    """Its response, with `status` and `result`. None if the goal was rejected."""
    if not client.wait_for_server(SERVER_S):
        sys.exit(f"nobody serves {type(goal).__name__.removesuffix('_Goal')}")
    rclpy.spin_until_future_complete(node, sent := client.send_goal_async(goal))
    if not sent.result().accepted:
        return None
    rclpy.spin_until_future_complete(node, ended := sent.result().get_result_async())
    return ended.result()


def main():
    from nav2_msgs.action import NavigateToPose

    rclpy.init()
    node = rclpy.create_node("go_to_object")
    finder = ActionClient(node, FindObject, "rose/find_object")
    navigator = ActionClient(node, NavigateToPose, "navigate_to_pose")

    def find(**fields):
        return run_action(node, finder, FindObject.Goal(**fields)).result

    def drive(pose):
        print(f"going to {pose.pose.position.x:.2f}, {pose.pose.position.y:.2f}")
        ended = run_action(node, navigator, NavigateToPose.Goal(pose=pose))
        return ended is not None and ended.status == GoalStatus.STATUS_SUCCEEDED

    return go_to(" ".join(remove_ros_args()[1:]), find, drive, lambda: node.get_clock().now().to_msg())


if __name__ == "__main__":
    sys.exit(main())
