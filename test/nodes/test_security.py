"""The shipped Fast DDS profile and SROS 2 policy, against what real nodes do."""

import os
import subprocess
import sys
from fnmatch import fnmatchcase
from xml.etree import ElementTree

import pytest
from nav_msgs.msg import Odometry
from sensor_msgs.msg import CameraInfo

from rose_ros.nodes import shipped
from rose_ros.nodes.client import Client
from rose_ros.nodes.transforms import TFMessage

PROFILE = shipped("config/fastdds.xml")
ACTION_PARTS = {"execute": ("reply", "publish"), "call": ("request", "subscribe")}
SOCKETS = """
import psutil, rclpy
rclpy.init()
node = rclpy.create_node("counted")
print(len(psutil.Process().net_connections()))
"""


def sockets(**variables):
    inherited = {name: value for name, value in os.environ.items() if not name.endswith("_DEFAULT_PROFILES_FILE")}
    return int(subprocess.check_output([sys.executable, "-c", SOCKETS], env=inherited | variables))


def test_the_shipped_profile_opens_no_socket_beyond_the_users_choice():
    # Checked first, so that a profile with a network transport is never started.
    assert [kind.text for kind in ElementTree.parse(PROFILE).iterfind(".//{*}type")] == ["SHM"]
    profile = {"FASTRTPS_DEFAULT_PROFILES_FILE": str(PROFILE), "FASTDDS_DEFAULT_PROFILES_FILE": str(PROFILE)}
    assert sockets(**profile) == sockets() > 0
    closed = {"FASTDDS_BUILTIN_TRANSPORTS": "SHM", "ROS_AUTOMATIC_DISCOVERY_RANGE": "SYSTEM_DEFAULT"}
    assert sockets(**profile, **closed, ROS_LOCALHOST_ONLY="0") == 0


def used(observer, namespace, name):
    lists = {
        "publish": observer.get_publisher_names_and_types_by_node,
        "subscribe": observer.get_subscriber_names_and_types_by_node,
        "reply": observer.get_service_names_and_types_by_node,
        "request": observer.get_client_names_and_types_by_node,
    }
    if (name, namespace) not in observer.get_node_names_and_namespaces():
        return set()
    return {(verb, found) for verb, of in lists.items() for found, _ in of(name, namespace)}


def refused(uses, enclave, node):
    """Those of `uses` that the node's profile in the enclave does not allow."""
    path = f"enclaves/enclave[@path='{enclave}']/profiles/profile[@node='{node}']"
    profile = ElementTree.parse(shipped("config/sros2_policy.xml")).find(path)
    prefix = profile.get("ns").rstrip("/")
    rules = [
        (verb, name.text if name.text.startswith("/") else f"{prefix}/{name.text.replace('~', node)}")
        for group in profile
        for verb, qualifier in group.items()
        for name in group
        if qualifier == "ALLOW"
    ]
    for verb, name in list(rules):  # an action is services and topics beneath its name
        rules += [(part, f"{name}/_action/*") for part in ACTION_PARTS.get(verb, ())]
    return {(verb, name) for verb, name in uses if not any(verb == v and fnmatchcase(name, rule) for v, rule in rules)}


@pytest.fixture
def uses(other_robot):
    """Of both nodes with every kind of input connected, as if they ran in /rose."""
    robot, node = other_robot, other_robot.node
    inputs = {"/camera/camera_info": CameraInfo, "/odom": Odometry, "/tf": TFMessage}
    for topic, kind in inputs.items():
        node.create_publisher(kind, topic, 1)
    robot.start("recorder", cameras=["/camera/image_raw"], pose_topic="/odom", use_sim_time=True)
    robot.start("search", use_sim_time=True)
    with robot.camera("/camera/image_raw"):
        awaited = {("subscribe", topic) for topic in (*inputs, "/camera/image_raw", "/clock")}
        robot.until(lambda: awaited <= used(node, robot.namespace, "recorder"))
        robot.status("search: search")
        robot.until(lambda: ("publish", "/diagnostics") in used(node, robot.namespace, "search"))
        return {
            name: {(verb, found.replace(robot.namespace, "/rose")) for verb, found in used(node, robot.namespace, name)}
            for name in ("recorder", "search")
        }


def test_the_policy_covers_both_nodes_and_lets_only_an_operator_change_anything(uses):
    taught_from = ("subscribe", "/camera/image_raw")  # only while a request waits for its frame
    assert not refused(uses["recorder"], "/rose/nodes", "recorder")
    assert not refused(uses["search"] | {taught_from}, "/rose/nodes", "search")
    calls = {("request", name) for verb, name in uses["recorder"] | uses["search"] if verb == "reply"}
    assert {("request", "/rose/forget"), ("request", "/rose/recorder/pause")} < calls
    assert not refused(calls, "/rose/operator", "rose_client_*")
    allowed = calls - refused(calls, "/rose/reader", "rose_client_*")
    assert {name.partition("/_action")[0] for _, name in allowed} == {
        "/rose/search",
        "/rose/find_object",
        "/rose/list_clips",
        "/rose/list_objects",
        "/rose/show_object",
    }


@pytest.mark.parametrize("enclave", ["/rose/reader", "/rose/operator"])
def test_the_policy_lets_the_commands_client_start(enclave, until, monkeypatch):
    monkeypatch.setattr(os, "getpid", lambda: 0)  # for a name that no other client of this process has
    with Client() as client:
        own = until(lambda: used(client.node, "/", client.node.get_name()))
    assert not refused(own, enclave, "rose_client_*")
