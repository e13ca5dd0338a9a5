"""A parked robot with a depth camera, and a cup 2 m ahead of it."""

import runpy
import threading
import time
from array import array

import numpy as np
import pytest
import rclpy
from action_msgs.msg import GoalStatus
from geometry_msgs.msg import TransformStamped
from rclpy.action import ActionClient
from rclpy.signals import SignalHandlerOptions
from sensor_msgs.msg import CameraInfo, Image

from rose_ros import action, msg, srv
from rose_ros.demo import footage
from rose_ros.geometry import nanoseconds
from rose_ros.nodes import shipped
from rose_ros.nodes.messages import image_message, time_message
from rose_ros.nodes.topics import LATCHED
from rose_ros.nodes.transforms import TFMessage
from rose_ros.records import SECOND, Photo

EMPTY = next(footage.pan("launchpad", 2))
POINT = (2.0, -0.6, 0.67)  # where the cup's box is, for this camera


@pytest.fixture
def parked(other_robot):
    robot, node, done = other_robot, other_robot.node, threading.Event()
    robot.view = footage.place(EMPTY, "cup")
    colour, depth = (node.create_publisher(Image, f"/rgbd/{name}/image_raw", 5) for name in ("color", "depth"))
    info = CameraInfo(width=640, height=480, k=[500.0, 0.0, 320.0, 0.0, 500.0, 240.0, 0.0, 0.0, 1.0])
    node.create_publisher(CameraInfo, "/rgbd/color/camera_info", LATCHED).publish(info)
    link, tf = TransformStamped(child_frame_id="rgbd_optical"), node.create_publisher(TFMessage, "/tf", 100)
    turn, link.header.frame_id, link.transform.translation.z = link.transform.rotation, "map", 1.0
    turn.x, turn.y, turn.z, turn.w = -0.5, 0.5, -0.5, 0.5
    metres = Image(
        height=48, width=64, encoding="32FC1", step=256, data=array("B", np.full(48 * 64, 2, "f4").tobytes())
    )

    def show():
        while not done.wait(0.2):
            link.header.stamp = stamp = time_message(time.time_ns())
            tf.publish(TFMessage(transforms=[link]))
            for publisher, image in (colour, image_message(robot.view)), (depth, metres):
                image.header.stamp, image.header.frame_id = stamp, "rgbd_optical"
                publisher.publish(image)

    robot.start("recorder", cameras=["/rgbd/color/image_raw"])
    robot.start("search")
    robot.until(lambda: depth.get_subscription_count() and tf.get_subscription_count())
    (thread := threading.Thread(target=show)).start()
    robot.client.teach("red cup", [Photo(footage.thing("cup"))])
    robot.until(lambda: robot.clips)  # which closes once the view has stood still
    yield robot
    done.set()
    thread.join()


def point(vector):
    return vector.x, vector.y, vector.z


def test_a_watch_reports_what_is_in_view_already_and_streams_it_until_it_is_taken_away(parked):
    sightings, tracks = (parked.listen(msg.Sighting, f"{parked.namespace}/{name}") for name in ("sightings", "tracks"))
    links, frame = parked.listen(TFMessage, "/tf"), f"{parked.namespace[1:]}/red_cup"
    asked = time.time_ns()
    parked.client.watch("red cup", stream=True)
    parked.until(lambda: sightings and tracks and nanoseconds(tracks[-1].last_seen) > asked + SECOND)
    link = parked.until(lambda: next((m.transforms[0] for m in links if m.transforms[0].child_frame_id == frame), 0))
    assert len(sightings) == 1 and sightings[0].has_position and sightings[0].picture.data
    assert point(link.transform.translation) == point(tracks[-1].position.point) == pytest.approx(POINT, abs=0.15)

    parked.view, taken = EMPTY, time.time_ns()
    parked.until(lambda: (answer := parked.client.search(name="red cup")).places[0].gone_since and answer)
    assert nanoseconds(tracks[-1].last_seen) < taken + SECOND
    count = len(tracks)
    time.sleep(1)
    assert len(tracks) == count


@pytest.fixture
def caller():
    """A node that is spun only while it waits, as the example's is."""
    rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
    yield (node := rclpy.create_node("caller"))
    node.destroy_node()
    rclpy.shutdown()


def test_the_action_gives_feedback_can_be_cancelled_and_lets_the_example_confirm_on_arrival(parked, caller, words):
    client, feedback = ActionClient(caller, action.FindObject, f"{parked.namespace}/find_object"), []
    assert client.wait_for_server(60)

    def wait(future):
        rclpy.spin_until_future_complete(caller, future, timeout_sec=60)
        return future.result()

    def send(**fields):
        return wait(client.send_goal_async(action.FindObject.Goal(**fields), lambda one: feedback.append(one.feedback)))

    slow = send(images=[image_message(footage.thing("cup"))] * 4)
    assert wait(slow.cancel_goal_async()).goals_canceling
    assert wait(slow.get_result_async()).status == GoalStatus.STATUS_CANCELED
    assert wait(send(object_name="unicorn").get_result_async()).status == GoalStatus.STATUS_ABORTED

    def find(**fields):
        return wait(send(**fields).get_result_async()).result

    assert find(text="a cup of coffee").places and "loading" in {one.stage for one in feedback}
    go_to, goals = runpy.run_path(str(shipped("examples/go_to_object.py")))["go_to"], []
    assert go_to("red cup", find, lambda goal: goals.append(goal) or True, lambda: time_message(time.time_ns())) is None
    assert point(goals[0].pose.position) == pytest.approx((0.38, -0.11, 0), abs=0.05)
    assert feedback[-1].looks and max(one.confidence for one in feedback) > 0.9

    found = find(object_name="red cup")
    found.places *= 2
    said = go_to("red cup", lambda **_: found, lambda goal: goals.append(goal) and False, None)
    assert "any of its 2 places" in said and len(goals) == 3
    client.destroy()


def test_the_action_has_the_services_fields():
    pairs = (action.FindObject.Goal, srv.Search.Request), (action.FindObject.Result, srv.Search.Response)
    assert all(one.get_fields_and_field_types() == other.get_fields_and_field_types() for one, other in pairs)
