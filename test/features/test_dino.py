import numpy as np
import pytest

from rose_ros import Photo, Settings
from rose_ros.demo import footage
from rose_ros.features.dino import colour
from rose_ros.features.dino.front_end import DinoFrontEnd
from rose_ros.features.dino.subject import find_subject
from rose_ros.features.dino.tiling import tile
from rose_ros.pixels import resize


@pytest.fixture(scope="module")
def front_end():
    return DinoFrontEnd(Settings())


def test_small_patches_go_where_the_detail_is(front_end):
    wall = np.full((480, 640, 3), 180, np.uint8)
    wall[:, 320:] = resize(footage.scene("garage"), 320, 480)
    patches, cells = tile(front_end.backbone, wall)
    assert sorted(set(cells.flat)) == list(range(len(patches.pixels)))
    assert len(set(cells[:, 16:].flat)) == cells[:, 16:].size
    assert len(set(cells[:, :16].flat)) < 0.4 * cells[:, :16].size


@pytest.mark.parametrize("size", [(640, 480), (360, 640), (640, 20), (3, 2)])
def test_any_shape_of_frame_gives_unit_regions_that_cover_it(front_end, size):
    (regions,) = front_end.describe([resize(footage.scene("garage"), *size)])
    np.testing.assert_allclose(np.linalg.norm(regions.rows, axis=1), 1, atol=1e-4)
    assert set(regions.layout.flat) == set(range(len(regions.rows)))


def test_colour_tells_hues_apart_but_not_exposures():
    patches = np.repeat(np.array([[200, 40, 40], [140, 25, 25], [40, 170, 40]], np.uint8)[:, None], 196, axis=1)
    red, darker, green = colour.histograms(colour.samples(patches.reshape(3, -1)))
    assert red @ darker > 0.98 and red @ green < 0.2


def test_a_tinted_camera_gives_nearly_the_same_colours(front_end):
    frame = resize(footage.scene("garage"), 640, 480) // 5 * 4
    tinted = (frame * np.array([1.15, 1, 0.85])).astype(np.uint8)
    logs = [colour.samples(tile(front_end.backbone, image)[0].pixels).mean(axis=(1, 2)) for image in (frame, tinted)]
    before = logs[1] - logs[0]
    assert np.ptp(before - (colour.cast(tinted) - colour.cast(frame)).ravel()) < 0.6 * np.ptp(before)


def test_the_object_is_cut_from_a_photo_that_is_mostly_background(front_end):
    photo = footage.place(resize(footage.scene("gravel"), 640, 480), "motorcycle", (220, 170, 210, 140))
    subject = find_subject(front_end.backbone, Photo(photo))
    coloured = np.ptp(subject.image, axis=2) > 0  # the gravel is grey
    assert subject.image.size < 0.35 * photo.size
    assert (subject.mask * coloured).sum() > 0.5 * subject.mask.sum()  # against a tenth of the photo


def test_what_is_transparent_has_no_part_in_a_query(front_end):
    cup = footage.thing("cup")
    y, x = np.indices(cup.shape[:2])
    alpha = np.where(np.hypot(y - 190, x - 210) < 150, 255, 0).astype(np.uint8)
    other = np.where(alpha[..., None], cup, resize(footage.thing("cat"), *cup.shape[1::-1]))
    np.testing.assert_array_equal(*(front_end.query([Photo(image, alpha)]).parts for image in (cup, other)))
