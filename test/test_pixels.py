import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rose_ros import pixels

EDGES = st.tuples(st.floats(0, 1), st.floats(0, 1)).map(sorted).filter(lambda edges: edges[0] < 1)


@given(EDGES, EDGES, st.tuples(st.integers(1, 5000), st.integers(1, 5000)), st.floats(1, 2), st.floats(1, 4))
def test_a_box_is_never_empty_and_never_leaves_the_image(across, down, size, margin, aspect):
    x, y, width, height = pixels.frame_box((across[0], down[0], across[1], down[1]), size, margin, aspect)
    assert 0 <= x < x + width <= size[0] and 0 <= y < y + height <= size[1]


def test_extent_ignores_a_stray_speck():
    mass = np.zeros((10, 20), np.float32)
    mass[2:6, 10:15], mass[9, 0] = 1, 0.2
    assert pixels.extent(mass, 0.03) == pytest.approx((0.5, 0.2, 0.75, 0.6), abs=0.02)
