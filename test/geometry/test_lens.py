import math
from dataclasses import replace
from types import SimpleNamespace as Msg

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rose_ros import pixels
from rose_ros.geometry import depth, goal
from rose_ros.geometry.calibration import read_calibration
from rose_ros.geometry.distortion import distort
from rose_ros.geometry.lens import Lens
from rose_ros.geometry.positions import Body, View
from rose_ros.geometry.upright import rolled, with_turns
from rose_ros.memory import packing
from rose_ros.records import Frame, Keyframe, Pose, Sighting, Viewpoint

AHEAD = Pose("map", "boot", (0, 0, 1), (-0.5, 0.5, -0.5, 0.5))
LENSES = {
    "plumb_bob": [-0.35, 0.12, 0.002, -0.003, -0.02],
    "rational_polynomial": [0.6, -2.7, 0.0005, -0.0003, 1.6, 0.48, -2.5, 1.5],
    "equidistant": [-0.01, 0.04, -0.04, 0.007],
}


def info(model="plumb_bob", d=(), roi=(0, 0, 0, 0), binning=0):
    region = Msg(**dict(zip(("x_offset", "y_offset", "width", "height"), roi, strict=True)))
    k, p = [500, 0, 650, 0, 510, 470, 0, 0, 1], [300, 0, 600, 0, 0, 310, 500, 0, 0, 0, 1, 0]
    return Msg(width=1280, height=960, distortion_model=model, d=d, k=k, p=p, roi=region, binning_x=binning)


def pixel(model, x, y):
    """Where a ray shows in the full raw image, by the models' published formulas."""
    d, r2 = LENSES[model], x * x + y * y
    if model == "equidistant":
        angle = math.atan(r2**0.5)
        scale = angle * (1 + sum(k * angle ** (2 * n + 2) for n, k in enumerate(d))) / max(r2**0.5, 1e-12)
        return 650 + 500 * x * scale, 470 + 510 * y * scale
    k1, k2, p1, p2, k3, k4, k5, k6 = [*d, 0, 0, 0][:8]
    scale = (1 + k1 * r2 + k2 * r2**2 + k3 * r2**3) / (1 + k4 * r2 + k5 * r2**2 + k6 * r2**3)
    bent = x * scale + 2 * p1 * x * y + p2 * (r2 + 2 * x * x), y * scale + p1 * (r2 + 2 * y * y) + 2 * p2 * x * y
    return 650 + 500 * bent[0], 470 + 510 * bent[1]


def viewpoint(topic, msg):
    intrinsics, distortion = read_calibration(topic, msg)
    return Viewpoint(AHEAD, None, intrinsics, distortion=distortion)


def bearing(view, u, v, size):
    return math.degrees(goal(view, (u - 5, v - 5, 10, 10), size).yaw)


@given(st.sampled_from(sorted(LENSES)), st.floats(-1.1, 1.1), st.floats(-0.6, 0.6), st.sampled_from([1, 2]))
def test_a_goal_follows_the_ray_through_distortion_roi_and_binning(model, x, y, binning):
    x *= 2.5 if model == "equidistant" else 1
    view = viewpoint("/cam/image_raw/compressed", info(model, LENSES[model], (40, 100, 1200, 800), binning))
    u, v = (np.subtract(pixel(model, x, y), (40, 100)) / binning).tolist()
    assert bearing(view, u, v, (1200 // binning, 800 // binning)) == pytest.approx(-math.degrees(math.atan(x)), abs=0.3)


@pytest.mark.parametrize("model", ["plumb_bob", "rational_polynomial"])
def test_polynomial_distortion_agrees_with_opencv(model):
    rays, still = np.c_[np.random.default_rng(0).uniform(-0.6, 0.6, (50, 2)), np.ones(50)], np.zeros(3)
    expected = cv2.projectPoints(rays, still, still, np.eye(3), np.array(LENSES[model]))[0][:, 0]
    assert distort(rays[:, :2], tuple(LENSES[model])) == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("topic", ["/cam/image_rect_color/compressed", "/zed/rgb/color/rect/image", "/a/image_rect"])
def test_a_rectified_topic_goes_by_p_and_has_no_distortion(topic):
    assert bearing(viewpoint(topic, info(d=LENSES["plumb_bob"])), 900, 500, (1280, 960)) == pytest.approx(-45)
    assert viewpoint("/direct/image_raw", info(d=LENSES["plumb_bob"])).distortion


def test_a_roi_that_the_driver_has_applied_already_is_not_applied_again():
    assert read_calibration("/image", info(roi=(100, 0, 1280, 960))) == read_calibration("/image", info())


def test_what_is_far_outside_the_view_does_not_fold_back_into_it():
    view = viewpoint("/image", info(d=[-0.35, 0, 0, 0, 0]))
    assert View.expected(view, Body(("map", "boot"), np.array([1, -0.5, 1]), 0.1, 0.1))
    assert View.expected(view, Body(("map", "boot"), np.array([1, -1.7, 1]), 0.1, 0.1)) is None


@given(st.sampled_from(sorted(LENSES)), st.integers(0, 3), st.floats(-1.5, 1.5), st.floats(0.2, 1.8))
def test_an_object_keeps_its_place_and_size_in_a_rolled_and_distorted_camera(model, turns, y, z):
    camera = replace(AHEAD, orientation=rolled(AHEAD.orientation, turns))
    view = replace(viewpoint("/image", info(model, LENSES[model])), camera=camera)
    source, body = Lens.of(view), Body(("map", "boot"), np.array([2.5, y, z]), 0.2, 0.05)
    metres, middle = np.full((96, 128), 6, np.float32), (source.project(body.point)[0] * (128, 96)).astype(int)
    metres[middle[1] - 5 : middle[1] + 6, middle[0] - 5 : middle[0] + 6] = 2.5
    view = replace(view, depth=depth.pack(metres, source, source), turns=turns)
    (stored,) = packing.unpack_keyframes(packing.pack_keyframes([Keyframe(0, (1280, 960), view)]))
    seen = View.expected(stored.viewpoint, body)
    assert stored.viewpoint == view and seen.shows(body)
    assert (seen.middle[0] - 0.5) * y < 0.02 and (seen.middle[1] - 0.5) * (z - 1) < 0.02  # left is left, and up is up
    assert (*seen.body.point, seen.body.radius) == pytest.approx((*body.point, 0.2), abs=0.04)


@pytest.mark.parametrize("turns", range(4))
def test_the_upright_box_cuts_the_same_pixels_from_the_picture(turns):
    source = np.random.default_rng(0).integers(0, 255, (30, 40, 3), np.uint8)
    size, box = Sighting(0, 0, (3, 5, 11, 7), (40, 30), turns=turns).upright
    assert size == pixels.size_of(picture := pixels.turn(source, turns))
    assert np.array_equal(pixels.cut(picture, box), np.rot90(source[5:12, 3:14], -turns))
    assert pixels.turn_area(pixels.box_area(box, size), -turns) == pytest.approx((3 / 40, 5 / 30, 14 / 40, 12 / 30))


@pytest.mark.parametrize("known", ["camera", "base"])
def test_a_rotation_setting_aims_the_goal_where_tf_leaves_the_roll_out(known):
    level = Viewpoint(AHEAD) if known == "camera" else Viewpoint(base=replace(AHEAD, orientation=(0, 0, 0, 1)))
    view = with_turns(Frame(0, None, lambda: level), 1).locate()
    assert bearing(view, 240, 0, (480, 640)) == pytest.approx(-33.69, abs=0.01)  # the source's top is on the right
