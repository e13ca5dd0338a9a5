import json
import math
import re
import subprocess
import sys
from array import array

import cv2
import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from sensor_msgs.msg import CompressedImage, Image, RegionOfInterest
from visualization_msgs.msg import Marker, MarkerArray

from rose_ros import limits, msg, srv
from rose_ros.demo import footage
from rose_ros.errors import RoseError
from rose_ros.geometry import nanoseconds
from rose_ros.limits import MAX_NAME_LENGTH, MAX_TEXT_LENGTH, MAX_TOP_K, MAX_VIEWS
from rose_ros.memory import Memory
from rose_ros.nodes import shipped
from rose_ros.nodes.messages import image_message, roi_message, time_message
from rose_ros.nodes.topics import LATCHED
from rose_ros.records import SECOND, Near, Photo, Scope
from rose_ros.sources.images import decode

FRONT = "/front/image_raw"
CUP = image_message(footage.thing("cup"))


def search(robot, **fields):
    return robot.call(srv.Search, "search", **{"camera": FRONT} | fields)


@pytest.fixture(scope="module")
def reply(robot):
    return search(robot, images=[CUP])


@pytest.fixture
def taught(robot):
    """The cup, under a name."""
    robot.client.teach("café cup ☕", [Photo(footage.thing("cup"))])
    yield "café cup ☕"
    assert robot.call(srv.RemoveObject, "remove_object", object_name="café cup ☕").success


def test_shown_object_is_seen_in_its_clip(robot, reply):
    assert reply.success and reply.seen and reply.verdict == "seen"
    assert reply.clip_ids[0] == robot.scenes["cup"].id
    assert reply.clip_ids == [match.clip.id for match in reply.matches]
    assert [match.seen for match in reply.matches[:3]] == [True, False, False]
    assert reply.matches[0].clip == robot.scenes["cup"]


def test_object_never_shown_is_not_seen_and_the_times_searched_are_given(robot):
    reply = search(robot, images=[image_message(footage.thing("cat"))])
    assert reply.success and not reply.seen and reply.verdict == "not_seen"
    for clip in robot.scenes.values():
        assert any(nanoseconds(s.start) <= nanoseconds(clip.end) <= nanoseconds(s.end) for s in reply.searched)


def test_match_says_when_and_where_in_the_frame(reply):
    match = reply.matches[0]
    assert 0.9 < (nanoseconds(match.stamp) - nanoseconds(match.clip.start)) / SECOND < 2
    assert (match.image_width, match.image_height) == (640, 480)
    assert 380 < match.roi.x_offset + match.roi.width / 2 < 560
    assert 240 < match.roi.y_offset + match.roi.height / 2 < 405
    assert decode(match.picture).shape[1] > 100


def test_pose_follows_the_tf_chain_and_the_goal_faces_the_object(robot, reply):
    match = reply.matches[0]
    base_x = 10 + (nanoseconds(match.stamp) - robot.departure) / SECOND
    camera, goal = match.pose.pose, match.goal.pose
    assert match.has_pose and match.has_goal and match.run
    assert match.pose.header.frame_id == match.goal.header.frame_id == "map"
    assert (camera.position.x, camera.position.y, camera.position.z) == pytest.approx((base_x + 0.2, 2, 0.5), abs=0.01)
    assert (goal.position.x, goal.position.y, goal.position.z) == pytest.approx((base_x, 2, 0), abs=0.01)
    by_camera_info = -math.atan2(match.roi.x_offset + match.roi.width / 2 - 320, 200)
    assert 2 * math.atan2(goal.orientation.z, goal.orientation.w) == pytest.approx(by_camera_info, abs=0.01)


def test_filters_by_time_camera_robot_and_place(robot, reply, taught):
    cup, park = robot.scenes["cup"], robot.scenes["park"]

    def found(**scope):
        return [match.clip.id for match in robot.client.search(name=taught, scope=Scope(**scope)).matches]

    assert found(since=nanoseconds(park.start), until=nanoseconds(park.end)) == [park.id]
    assert found(camera="/no/such/camera") == found(robot="another") == []
    assert found(near=Near(reply.matches[0].pose.pose.position.x, 2, 0.3)) == [cup.id]
    assert found(near=Near(0, -50, 1)) == []


def test_compressed_view_with_a_box_finds_the_same_clip(robot):
    photo = footage.place(footage.scene("gravel"), "cup", (30, 40, 210, 190))
    jpeg = CompressedImage(data=array("B", cv2.imencode(".jpg", photo[..., ::-1])[1].tobytes()))
    reply = search(robot, compressed_images=[jpeg], boxes=[roi_message((30, 40, 210, 190))], top_k=1)
    assert reply.seen and reply.clip_ids == [robot.scenes["cup"].id]


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({}, "give an image"),
        ({"images": [Image()]}, "encoding"),
        ({"images": [image_message(np.zeros((1, 1, 3), np.uint8))]}, "1x1"),
        ({"images": [image_message(np.zeros((90, 90, 3), np.uint8))]}, "blank"),
        ({"compressed_images": [CompressedImage(data=b"words")]}, "not an image"),
        ({"images": [Image(width=60_000, height=60_000, encoding="rgb8")]}, "megapixels"),
        ({"images": [Image(width=8_000, height=8_000, encoding="rgb8")] * 2}, "together"),
        ({"images": [Image()] * (MAX_VIEWS + 1)}, f"the most is {MAX_VIEWS}"),
        ({"images": [CUP], "top_k": MAX_TOP_K + 1}, "top_k"),
        ({"images": [CUP], "boxes": [RegionOfInterest()] * 2}, "2 boxes"),
        ({"images": [CUP], "boxes": [roi_message((900, 0, 9, 9))]}, "the box"),
        ({"images": [CUP], "radius": math.nan}, "radius"),
        ({"images": [CUP], "min_confidence": 7.0}, "min_confidence"),
        ({"images": [CUP], "camera": "x" * (MAX_TEXT_LENGTH + 1)}, "camera has"),
        ({"images": [CUP], "since": time_message(9 * SECOND), "until": time_message(SECOND)}, "since"),
        ({"object_name": "x" * (MAX_NAME_LENGTH + 1)}, "characters"),
    ],
)
def test_bad_request_gets_its_cause(robot, fields, cause):
    reply = search(robot, **fields)
    assert not reply.success and not reply.seen and reply.verdict == "unknown"
    assert cause in reply.message


TEXT = st.text(st.characters(codec="utf-8", exclude_characters="\0"), max_size=12)
COUNT = st.sampled_from([0, 1, 2, 3, 16, 48, 2**32 - 1])
TIME = st.integers(-(2**60), 2**60).map(time_message) | st.just(time_message(0))
VIEW = st.builds(
    Image,
    width=COUNT,
    height=COUNT,
    step=COUNT,
    encoding=st.sampled_from(["rgb8", "mono8", "mono16", "nv12", "bayer_rggb8", "32FC1"]) | TEXT,
    data=st.binary(max_size=40) | st.just(bytes(range(256)) * 9),
)
FIELDS = {
    "images": st.lists(VIEW, max_size=2),
    "compressed_images": st.lists(st.builds(CompressedImage, format=TEXT, data=st.binary(max_size=30)), max_size=1),
    "boxes": st.lists(st.tuples(COUNT, COUNT, COUNT, COUNT).map(roi_message), max_size=2),
    "object_name": TEXT | st.just("café cup ☕"),
    "camera": TEXT,
    "robot": TEXT,
    "run": TEXT,
    "top_k": COUNT,
    "limit": COUNT,
    "since": TIME,
    "until": TIME,
    "latest": st.booleans(),
    "radius": st.floats(),
    "min_confidence": st.floats(width=32),
}


@pytest.mark.parametrize(
    ("kind", "service"), [(srv.Search, "search"), (srv.ListClips, "list_clips"), (srv.Teach, "teach")]
)
def test_arbitrary_request_gets_a_result_or_a_clear_error(robot, taught, kind, service):
    names = kind.Request.get_fields_and_field_types()

    sound = {"search": {"object_name": taught, "camera": "/nowhere"}, "teach": {"object_name": "x", "images": [CUP]}}
    outcomes = set()

    @settings(max_examples=50)
    @given(st.fixed_dictionaries({}, optional={name: FIELDS[name] for name in FIELDS if name in names}))
    @example({})
    def ask(fields):
        reply = robot.call(kind, service, **sound.get(service, {}) | fields)
        assert reply.success or (fields and reply.message and "the node failed" not in reply.message)
        outcomes.add(reply.success)

    ask()
    assert outcomes == {True, False}
    assert "Traceback" not in robot.search.log


def test_taught_object_is_listed_and_found_by_name(robot, taught):
    assert msg.KnownObject(name=taught) in robot.call(srv.ListObjects, "list_objects").objects
    assert search(robot, object_name=taught).clip_ids[0] == robot.scenes["cup"].id
    assert taught in search(robot, object_name="cafe cup").message


def test_teaches_from_a_box_in_a_cameras_current_view(robot):
    view = image_message(footage.place(footage.scene("gravel"), "cup", (30, 40, 210, 190)))
    publisher = robot.node.create_publisher(Image, "/hand/image_raw", 1)
    timer = robot.node.create_timer(0.2, lambda: publisher.publish(view))
    robot.until(lambda: "/hand/image_raw" in robot.call(srv.Teach, "teach", object_name="x", camera="/hnad").message)
    robot.client.teach("held", camera="/hand/image_raw", box=(30, 40, 210, 190))
    robot.node.destroy_timer(timer)
    reply = search(robot, object_name="held")
    assert reply.seen and reply.clip_ids[0] == robot.scenes["cup"].id
    with pytest.raises(RoseError, match="no frame came on /hand/image_raw"):
        robot.client.teach("held", camera="/hand/image_raw")


def test_watched_object_is_reported_once_when_it_comes_into_view(robot, taught):
    sightings = robot.listen(msg.Sighting, "/rose/sightings")
    assert robot.call(srv.Watch, "watch", object_name=taught).success
    frames = [footage.place(f, "cup") if i >= 5 else f for i, f in enumerate(footage.pan("launchpad", 15))]
    with robot.camera("/jpeg/image_raw/compressed") as player:
        clip = robot.record(player, frames)
    (sighting,) = robot.until(lambda: sightings)
    assert (sighting.object_name, sighting.camera) == (taught, clip.camera)
    assert nanoseconds(sighting.stamp) >= nanoseconds(clip.start) + 0.9 * SECOND
    assert sighting.confidence >= 0.5 and sighting.roi.width
    assert not sighting.has_pose  # TF stopped long ago
    assert robot.call(srv.Watch, "watch", object_name=taught, stop=True).success
    assert not any(known.watched for known in robot.call(srv.ListObjects, "list_objects").objects)


def test_rviz_gets_a_marker_at_the_sighting_and_the_picture_until_a_forget(robot, taught):
    match = search(robot, object_name=taught).matches[0]
    markers = robot.listen(MarkerArray, "/rose/markers", LATCHED)
    pictures = robot.listen(Image, "/rose/picture", LATCHED)
    robot.until(lambda: markers and pictures)
    clear, arrow, label = markers[0].markers
    assert clear.action == Marker.DELETEALL and arrow.pose == match.goal.pose and taught in label.text
    assert np.any(decode(pictures[0]) != decode(match.picture))
    assert Memory(robot.memory).forget(["no such clip"]) == 0  # as from a shell
    late = robot.listen(MarkerArray, "/rose/markers", LATCHED), robot.listen(Image, "/rose/picture", LATCHED)
    robot.until(lambda: all(late))
    assert (len(late[0][0].markers), late[1][0].width) == (1, 1)


def test_lists_and_forgets_clips(robot):
    with robot.camera("/qos") as player:
        clip = robot.record(player, footage.pan("coins", 3))
    assert robot.call(srv.ListClips, "list_clips", camera="/qos", limit=1).clips == [clip]
    assert not robot.call(srv.Forget, "forget").success
    assert robot.call(srv.Forget, "forget", clip_ids=[clip.id]).forgotten == 1
    left = [clip.id for clip in robot.call(srv.ListClips, "list_clips").clips]
    assert clip.id not in left and robot.scenes["cup"].id in left


def test_python_in_the_docs_and_rose_ask_find_the_object_in_a_photo_file(robot, tmp_path):
    cv2.imwrite(str(tmp_path / "mug.jpg"), footage.thing("cup")[..., ::-1])

    def output(*arguments):
        return subprocess.check_output([sys.executable, *arguments], cwd=tmp_path, text=True, timeout=60)

    (snippet,) = re.findall(r"```python\n(.*?)```", shipped("README.md").read_text(), re.DOTALL)
    printed = output("-c", snippet)
    assert printed.startswith("seen") and robot.scenes["cup"].id in printed
    answer = json.loads(output("-m", "rose_ros.cli", "ask", "mug.jpg", "--camera", FRONT, "--json"))
    assert answer["seen"] and answer["matches"][0]["clip_id"] == robot.scenes["cup"].id
    assert answer["matches"][0]["pose"]["frame"] == "map"


def test_docs_name_every_service_topic_field_and_limit(robot):
    page = shipped("docs/interfaces.md").read_text()
    names = {*srv.Search.Request.get_fields_and_field_types(), *msg.Match.get_fields_and_field_types()}
    for node in ("recorder", "search"):
        served = robot.node.get_service_names_and_types_by_node(node, "/rose")
        published = robot.node.get_publisher_names_and_types_by_node(node, "/rose")
        names |= {n.removeprefix("/rose/") for n, (kind,) in served + published if not re.match("rcl_|type_", kind)}
    assert {name for name in names if f"`{name.partition('/_action')[0]}`" not in page} == set()
    stated = ("VIEWS", "IMAGE_BYTES", "TOP_K", "NAME_LENGTH", "TEXT_LENGTH", "OBJECTS", "WATCHES")
    assert re.findall(r"\| ([\d,]+) \|\n", page) == [f"{getattr(limits, f'MAX_{name}'):,}" for name in stated]


def test_search_node_reports_disk_use(robot):
    status = robot.status("search: memory")
    assert status["level"] == b"\0" and int(status["clips"]) >= 3 and int(status["bytes"]) > 10_000


def test_robot_in_another_namespace_has_its_own_empty_memory(robot, other_robot):
    other_robot.start("search", memory=None)
    assert other_robot.status("search: memory")["folder"].endswith(other_robot.namespace.replace("/", "-"))
    reply = search(other_robot, images=[CUP])
    assert reply.success and reply.verdict == "unknown" and "empty" in reply.message
    assert search(robot, images=[CUP]).seen
