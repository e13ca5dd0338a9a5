import pytest

from rose_ros.records import SECOND

OPTICAL = (-0.5, 0.5, -0.5, 0.5)


TWO_ROBOTS = [("map", "r1/base_link"), ("map", "r2/base_link")]
NAMED_OTHERWISE = {  # links, the images' topic and frame_id, and the x of the camera and the base
    "prefixed base": ([("r1/odom", "r1/base_link"), ("r1/base_link", "eye", OPTICAL)], "/image", "eye", 3, 1),
    "prefixed base only": ([("odom", "r1_base_link")], "/image", "usb_cam", None, 1),
    "footprint only": ([("odom", "base_footprint")], "/image", "", None, 1),
    "frame without its prefix": ([*TWO_ROBOTS[:1], ("r1/base_link", "r1/eye", OPTICAL)], "/image", "eye", 3, 1),
    "frame with a prefix": ([("odom", "base_link"), ("base_link", "eye", OPTICAL)], "/image", "r1/eye", 3, 1),
    "gazebo": ([("odom", "base_link"), ("base_link", "camera_link")], "/image", "bot/camera_link/rgb", 3, 1),
    "stem": ([("odom", "base_link"), ("base_link", "cam_optical_frame", OPTICAL)], "/image", "cam", 3, 1),
    "lone camera": ([("map", "left_optical", OPTICAL)], "/image", "webcam", 1, None),
    "lone body": ([("odom", "vehicle"), ("vehicle", "lidar")], "/image", "webcam", None, 1),
    "robot by topic": (TWO_ROBOTS, "/r2/image", "webcam", None, 2),
    "robot by tree": ([*TWO_ROBOTS, ("r2/base_link", "eye", OPTICAL)], "/image", "eye", 5, 2),
    "camera on a wall": ([*TWO_ROBOTS[:1], ("map", "optical", OPTICAL)], "/image", "optical", 2, None),
}


@pytest.mark.parametrize("case", NAMED_OTHERWISE)
def test_a_frame_under_another_name_serves_where_only_one_can_be_meant(make_tree, case):
    links, topic, frame_id, *expected = NAMED_OTHERWISE[case]
    view = make_tree(*links).viewpoint(topic, frame_id, SECOND)
    assert [pose and pose.position[0] for pose in (view.camera, view.base)] == expected


@pytest.mark.parametrize(
    ("links", "time", "reason"),
    [
        ([], 1, "there is no TF"),
        (TWO_ROBOTS, 1, "any of r1/base_link, r2/base_link; set base_frame"),
        ([("map", "tag")], 1, "neither 'eye' nor 'base_link', only map, tag"),
        ([("base_link", "eye")], 1, "TF ends at 'base_link'"),
        ([("odom", "base_link"), ("base_link", "eye")], 9, "no transform of 'base_link' within 0.5 s"),
    ],
)
def test_no_pose_has_its_reason(make_tree, links, time, reason):
    robot = make_tree(*links)
    fix = robot.fix("/image", "eye", time * SECOND)
    assert fix.viewpoint.pose is None
    assert reason in fix.problem
