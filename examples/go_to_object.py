"""Asks where a taught object was last seen, and sends the robot there.

    python go_to_object.py "blue mug"

The goal goes out on `goal_pose`, where Nav2 listens.
"""

import sys
import time

import rclpy
from geometry_msgs.msg import PoseStamped
from rclpy.duration import Duration
from rclpy.utilities import remove_ros_args

from rose_ros.srv import Search


def go_to(node, name):
    """Returns why it could not, or None."""
    goals = node.create_publisher(PoseStamped, "goal_pose", 1)
    search = node.create_client(Search, "rose/search")
    if not search.wait_for_service(timeout_sec=10.0):
        return "the search node is not running"
    future = search.call_async(Search.Request(object_name=name, latest=True, top_k=1))
    rclpy.spin_until_future_complete(node, future, timeout_sec=30.0)
    reply = future.result()
    if reply is None:
        return "the search node did not reply"
    if not reply.seen:
        return reply.message
    match = reply.matches[0]
    if not match.has_goal:
        return f"{name} was seen, but not at a place that is known now"

    deadline = time.monotonic() + 10.0
    while not goals.get_subscription_count():
        if time.monotonic() > deadline:
            return f"nobody listens on {goals.topic_name}"
        time.sleep(0.1)
    goals.publish(match.goal)
    goals.wait_for_all_acked(Duration(seconds=5))
    print(f"going to {match.goal.pose.position.x:.2f}, {match.goal.pose.position.y:.2f}")
    return None


if __name__ == "__main__":
    rclpy.init()
    sys.exit(go_to(rclpy.create_node("go_to_object"), " ".join(remove_ros_args()[1:])))
