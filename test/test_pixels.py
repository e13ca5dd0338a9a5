import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rose_ros import pixels
from rose_ros.demo import footage

EDGES = st.tuples(st.floats(0, 1), st.floats(0, 1)).map(sorted).filter(lambda edges: edges[0] < 1)


@pytest.mark.parametrize("name", ["garage", "table", "portrait", "gravel", "launchpad"])
def test_a_picture_keeps_its_colours_within_its_share_of_bytes(name):
    frame = next(footage.pan(name, 2))
    picture = pixels.pack(frame)
    assert len(picture) < 1.3 * pixels.PICTURE_BYTES
    assert np.abs(pixels.resize(pixels.unpack(picture), 32, 24) - pixels.resize(frame, 32, 24).astype(int)).mean() < 4


@given(EDGES, EDGES, st.tuples(st.integers(1, 5000), st.integers(1, 5000)), st.floats(1, 2), st.floats(1, 4))
def test_a_box_is_never_empty_and_never_leaves_the_image(across, down, size, margin, aspect):
    x, y, width, height = pixels.frame_box((across[0], down[0], across[1], down[1]), size, margin, aspect)
    assert 0 <= x < x + width <= size[0] and 0 <= y < y + height <= size[1]


def test_extent_ignores_a_stray_speck():
    mass = np.zeros((10, 20), np.float32)
    mass[2:6, 10:15], mass[9, 0] = 1, 0.2
    assert pixels.extent(mass, 0.03) == pytest.approx((0.5, 0.2, 0.75, 0.6), abs=0.02)
