import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation, Slerp

from rose_ros.geometry.rigid import Rigid


@given(st.integers(0, 10**6), st.floats(0, 1))
def test_rigid_arithmetic_agrees_with_scipy(seed, share):
    rng = np.random.default_rng(seed)
    turns, places = Rotation.from_quat(rng.normal(size=(2, 4))), rng.normal(size=(2, 3))
    a, b = (Rigid(tuple(places[n]), tuple(turns[n].as_quat())) for n in (0, 1))
    between = Rotation.from_quat(a.towards(b, share).orientation)
    assert (between.inv() * Slerp([0, 1], turns)(share)).magnitude() < 1e-9
    assert (a.inverse() @ b).position == pytest.approx(turns[0].inv().apply(places[1] - places[0]))
