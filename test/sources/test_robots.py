"""Whole bags of robots, through `rose index` and `rose doctor`."""

import io
import math
from dataclasses import replace

import cv2
import numpy as np
import PIL.Image
import pytest

from rose_ros import Rose, pixels
from rose_ros.demo import footage
from rose_ros.doctor import Examination, check_bags, check_machine
from rose_ros.doctor.machine import judge_speed
from rose_ros.errors import RoseError
from rose_ros.geometry.upright import rolled
from rose_ros.settings import Settings

OPTICAL = (-0.5, 0.5, -0.5, 0.5)
CUP = 380, 240, 180, 165


@pytest.fixture(scope="module")
def scene():
    return footage.place(next(footage.pan("launchpad", 1)), "cup", CUP)


@pytest.mark.parametrize(("turns", "told_by"), [(1, "TF"), (2, "TF"), (3, "setting")])
def test_a_rolled_camera_gives_an_upright_picture_and_true_box_and_position(tmp_path, ros, scene, turns, told_by):
    metres = np.full((480, 640), 5000, np.uint16)
    pixels.cut(metres, CUP)[:] = 2000
    image, metres, mask = (np.ascontiguousarray(np.rot90(one, turns)) for one in (scene, metres, metres == 2000))
    mount = rolled(OPTICAL, turns if told_by == "TF" else 0)
    entries = [
        ("/tf_static", 0, ros.tf(None, "base_link", "optical", (0, 0, 1), mount)),
        ("/tf", 0, ros.tf(0, "map", "base_link", (0, 0, 0))),
        ("/cam/camera_info", 0, ros.info(*pixels.size_of(image), 400)),
        ("/cam/image", 0, ros.raw(image)),
        ("/cam/depth", 0, ros.raw(metres, "16UC1")),
    ]
    with Rose(tmp_path / "memory", detail=0, rotation="" if told_by == "TF" else f"/other=0,/cam={90 * turns}") as rose:
        rose.index(ros.bag(tmp_path / "bag", entries))
        answer = rose.search(footage.thing("cup"))
    seen = answer.matches[0].sighting
    assert (answer.seen, seen.size, seen.turns) == (True, pixels.size_of(image), turns)
    assert np.abs(np.asarray(PIL.Image.open(io.BytesIO(seen.picture)), int) - scene).mean() < 6
    for box, true in (seen.box, cv2.boundingRect(mask.astype(np.uint8))), (seen.upright[1], CUP):
        assert pixels.iou(*(pixels.box_area(one, (640, 640)) for one in (box, true))) > 0.5
    assert seen.position.point == pytest.approx((2, -0.75, 0.59), abs=0.15)
    assert seen.goal.yaw == pytest.approx(math.atan2(-0.75, 2), abs=0.15)


@pytest.mark.parametrize("rotation", ["45", "left", "/cam=", "90;180"])
def test_a_rotation_that_is_no_quarter_turn_is_refused(rotation):
    with pytest.raises(RoseError, match="give 0, 90, 180 or 270"):
        Settings(rotation=rotation)


def realsense(ros, picture, clock=0, frames=range(20), world="map"):
    """As `ros2 bag record -a` has it, with the transports that cannot carry a topic's images."""
    metres, space = np.full((48, 64), 1500, np.uint16), "/camera/camera"
    png = bytes(12) + cv2.imencode(".png", metres)[1].tobytes()
    entries = [("/tf_static", 0, ros.tf(None, "base_link", "optical", (0, 0, 1), OPTICAL))]
    for n in frames:
        time, stamp, image = n / 10, n / 10 + clock, np.roll(picture, 5 * n, axis=1)
        topics = {
            "color/image_raw": ros.raw(image, time=stamp),
            "color/image_raw/compressed": ros.compressed(image, "rgb8; jpeg compressed bgr8", stamp),
            "color/image_raw/compressedDepth": ros.compressed(b"", "rgb8; compressedDepth", stamp),
            "color/camera_info": ros.info(64, 48, 50),
        }
        for name in "depth/image_rect_raw", "aligned_depth_to_color/image_raw", "aligned_depth_to_infra1/image_raw":
            topics[name] = ros.raw(metres, "16UC1", stamp)
            topics[f"{name}/compressed"] = ros.compressed(b"", "16UC1; jpeg compressed mono8", stamp)
            topics[f"{name}/compressedDepth"] = ros.compressed(png, "16UC1; compressedDepth", stamp)
        entries += [("/tf", time, ros.tf(time, world, "base_link", (time, 0, 0)))]
        entries += [(f"{space}/{name}", time + 0.03, msg) for name, msg in topics.items()]
    return entries


@pytest.mark.parametrize("clock", [0, -4000])
def test_an_import_says_what_served_and_nothing_that_reads_as_a_failure(tmp_path, ros, picture, command, clock):
    bag = ros.bag(tmp_path / "bag", realsense(ros, picture, clock))
    result = command("index", bag, "--memory", tmp_path / "memory", "--detail", 0)
    path, colour, pose, depth, *skipped, added = result.out.splitlines()
    assert (result.code, path, result.err.count("rose:")) == (0, str(bag), int(bool(clock)))
    assert colour == "  colour   /camera/camera/color/image_raw: 20 frames at 10 Hz, 64x48, rgb8"
    keyframes = added.partition("(")[2].split()[0]
    assert pose == f"  pose     TF in map, for {keyframes} of {keyframes} keyframes"
    assert depth == pose.replace("pose     TF in map", "depth    /camera/camera/aligned_depth_to_color/image_raw")
    assert (len(skipped), "".join(skipped).count("/camera/camera/")) == (2, 10)


def test_an_import_without_poses_says_why(tmp_path, ros, picture, command):
    entries = [entry for entry in realsense(ros, picture, frames=[0]) if entry[0] != "/tf"]
    result = command("index", ros.bag(tmp_path / "bag", entries), "--memory", tmp_path / "memory", "--detail", 0)
    assert "pose     none, since TF ends at 'base_link'" in result.out
    assert "is left unused, since it needs the camera's own pose" in result.out


def test_the_doctor_passes_a_sound_bag_and_makes_no_memory(tmp_path, ros, picture, command):
    bag = ros.bag(tmp_path / "bag", realsense(ros, picture))
    result = command("doctor", bag, "--memory", tmp_path / "memory", "--budget-mb", 1, "--min-free-mb", 0, "--json")
    levels = {finding["check"]: finding["level"] for finding in result.json}
    assert levels.pop("detail") in ("ok", "warn")  # as fast as this machine is
    assert levels == dict.fromkeys(
        ["camera", "frames", "clock", "pose", "lens", "depth", "skipped", "weights", "disk"], "ok"
    )
    assert (result.code, (tmp_path / "memory").exists()) == (0, False)


@pytest.mark.parametrize(
    ("changes", "without", "check", "words"),
    [
        ({"clock": 37}, "", "clock", ("37.0 s ahead", "chrony")),
        ({"frames": [n for n in range(20) if n % 4 != 2]}, "", "frames", ("5 of 20", "driver")),
        ({"frames": range(0, 200, 40)}, "", "camera", ("each frame is a clip", "2 Hz")),
        ({}, "/tf_static", "pose", ("of the base only", "static transform")),
        ({}, "/tf", "pose", ("there is no TF", "pose_topic")),
        ({"world": "odom"}, "", "pose", ("TF in odom, which drifts", "map_frame")),
        ({}, "camera_info", "lens", ("no calibration", "/camera/camera/color/camera_info")),
        ({}, "depth", "depth", ("none", "depth_topic")),
    ],
)
def test_the_doctor_names_each_fault_with_its_cure(tmp_path, ros, picture, changes, without, check, words):
    entries = [entry for entry in realsense(ros, picture, **changes) if not without or without not in entry[0]]
    findings = check_bags([ros.bag(tmp_path / "bag", entries)], Settings()).findings
    first = next(finding for finding in findings if finding.level != "ok")
    assert (first.check, words[0] in first.text, words[1] in first.cure) == (check, True, True)
    assert all(bool(finding.cure) == (finding.level != "ok") for finding in findings)


def test_the_doctor_fails_what_is_no_bag_missing_weights_and_a_full_disk(tmp_path):
    (tmp_path / "junk.mcap").write_text("junk")
    settings = Settings(str(tmp_path / "memory"), weights=str(tmp_path), min_free_mb=1e9)
    findings = check_bags([tmp_path / "junk.mcap", tmp_path / "gone"], settings).findings
    findings += check_machine(settings, Examination())
    assert [(one.check, one.level) for one in findings] == [
        (name, "fail") for name in ("bag", "bag", "weights", "disk")
    ]
    assert "rose weights" in findings[2].cure and "min_free_mb" in findings[3].cure


def test_the_affordable_detail_follows_from_the_timings():
    quick, shared, slow = (judge_speed(0.19, 0.02, cameras, Settings()) for cameras in (1, 2, 4))
    assert (quick.level, "detail 2 " in quick.text) == ("ok", True)
    assert (shared.level, shared.cure.endswith("detail to 0.6"), "dropped" in slow.text) == ("warn", True, True)
    assert judge_speed(0.19, 0.02, 2, replace(Settings(), detail=0.6)).level == "ok"
