import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from rose_ros.memory import packing
from rose_ros.records import WHOLE, Detection, Keyframe, Pose, Viewpoint

NUMBERS = arrays.arrays(
    arrays.integer_dtypes() | arrays.floating_dtypes() | arrays.boolean_dtypes(),
    arrays.array_shapes(min_dims=0, min_side=0, max_side=3),
)


@given(st.dictionaries(st.text(max_size=5), NUMBERS, max_size=3))
def test_any_numeric_arrays_come_back(original):
    unpacked = packing.unpack_arrays(packing.pack_arrays({name: array.T for name, array in original.items()}))
    assert list(unpacked) == list(original)
    for name, array in original.items():
        np.testing.assert_array_equal(unpacked[name], array.T, strict=True)


@given(st.lists(st.binary(max_size=9), max_size=5))
def test_any_pictures_come_back(pictures):
    assert packing.unpack_pictures(packing.pack_pictures(pictures), len(pictures)) == pictures


def test_keyframes_keep_every_nanosecond_and_accept_numpy_numbers():
    pose = Pose("odom", "boot", (np.float32(0.5), 1 / 3, 0.0), (0.0, 0.0, 0.0, 1.0))
    viewpoint = Viewpoint(None, pose, (0.8, 1.1, 0.5, 0.5))
    keyframes = [
        Keyframe(
            np.int64(1_700_000_000_123_456_789), (640, 480), viewpoint, b"", (Detection("a", WHOLE, 1.5, 2.0, 0.5),)
        )
    ]
    assert packing.unpack_keyframes(packing.pack_keyframes(keyframes)) == keyframes
