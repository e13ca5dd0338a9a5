import struct
import zlib
from contextlib import suppress

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rose_ros.errors import RoseError
from rose_ros.sources import images
from rose_ros.sources.photos import photo_bytes, photo_from_message

pytestmark = pytest.mark.filterwarnings("ignore:::PIL")  # about the damaged files made here


def error(a, b):
    return np.abs(a.astype(int) - b)[2:-2, 2:-2].max()


def yuv(rgb):
    """BT.601 in video range, from the standard's own numbers."""
    matrix = np.array([[65.481, 128.553, 24.966], [-37.797, -74.203, 112], [112, -93.786, -18.214]])
    return np.moveaxis((rgb / 255 @ matrix.T + (16, 128, 128)).round().astype(np.uint8), 2, 0)


def mosaic(rgb, pattern):
    values = np.empty(rgb.shape[:2], np.uint8)
    for index, colour in enumerate(pattern):
        cell = np.s_[index // 2 :: 2, index % 2 :: 2]
        values[cell] = rgb[..., "rgb".index(colour)][cell]
    return values


def encode(rgb, encoding):
    y, u, v = yuv(rgb)
    if encoding in ("nv12", "nv21"):
        chroma = np.dstack([u, v] if encoding == "nv12" else [v, u])[::2, ::2]
        return np.vstack([y, chroma.reshape(len(chroma), -1)])
    if "y" in encoding[:2]:
        chroma = np.dstack([u, v])[:, ::2].reshape(y.shape)
        return np.dstack([chroma, y] if encoding in ("yuv422", "uyvy") else [y, chroma])
    if encoding.startswith("bayer"):
        values = mosaic(rgb, encoding[6:10])
    else:
        values = rgb if encoding.startswith("rgb") else rgb[..., ::-1]
        values = np.dstack([values, np.full_like(y, 255)]) if "a" in encoding else values
    return values.astype(np.uint16) * 257 if encoding.endswith("16") else values


COLOUR = ["rgb8", "bgr8", "rgba8", "bgra8", "8UC3", "rgb16", "yuv422", "uyvy", "yuv422_yuy2", "yuyv", "nv12", "nv21"]
COLOUR += [f"bayer_{pattern}{bits}" for pattern in ("rggb", "bggr", "gbrg", "grbg") for bits in (8, 16)]


@pytest.mark.parametrize("padding", [0, 7])
@pytest.mark.parametrize("encoding", COLOUR)
def test_every_encoding_gives_the_colours_of_rgb8(ros, picture, encoding, padding):
    values = encode(picture, encoding)
    rows = np.pad(np.frombuffer(values.tobytes(), np.uint8).reshape(len(values), -1), ((0, 0), (0, padding)))
    decoded = images.decode_raw(ros.raw(rows, encoding, height=48, width=64))
    assert decoded.shape == picture.shape
    assert error(decoded, picture) <= (8 if encoding[0] in "uy" or "nv" in encoding else 0)


def test_nv12_whose_step_counts_the_chroma_plane(ros, picture):
    assert error(images.decode_raw(ros.raw(encode(picture, "nv12"), "nv12", height=48, step=96)), picture) <= 8


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("bits", [10, 12, 14, 16])
def test_mono16_fills_any_depth_in_either_byte_order(ros, picture, bits, order):
    values = (picture[..., 0].astype(int) << (bits - 8) | 1).astype(f"{order}u2")
    decoded = images.decode_raw(ros.raw(values, "mono16", is_bigendian=int(order == ">")))
    assert np.array_equal(decoded, picture[..., [0, 0, 0]])


@pytest.mark.parametrize("encoding", ["mono8", "8UC1"])
def test_grey(ros, picture, encoding):
    assert np.array_equal(images.decode_raw(ros.raw(picture[..., 1], encoding)), picture[..., [1, 1, 1]])


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"height": 49}, "9216 bytes, but 64x49 rgb8 takes 9408"),
        ({"step": 100}, "step is 100"),
        ({"width": 0}, "empty"),
        ({"width": 2**32 - 1, "height": 2**32 - 1}, "limit is 200 MB"),
        ({"encoding": "yuyv", "width": 63}, "odd size"),
    ],
)
def test_a_bad_header_names_its_fault(ros, picture, changes, cause):
    with pytest.raises(RoseError, match=cause):
        images.decode_raw(ros.raw(picture, **changes))


@pytest.mark.parametrize(
    ("suffix", "label"),
    [(".jpg", "jpeg"), (".png", "png"), (".jpg", ""), (".png", ""), (".jpg", "rgb8; jpeg compressed bgr8")],
)
def test_compressed_formats(ros, picture, suffix, label):
    data = cv2.imencode(suffix, picture[..., ::-1])[1].tobytes()
    assert error(images.decode_compressed(ros.compressed(data, label)), picture) <= 6


def test_compressed_label_announces_bayer_or_channel_order(ros, picture):
    for values, label in (
        (mosaic(picture, "grbg"), "bayer_grbg8; png compressed "),
        (picture, "rgb8; png compressed rgb8"),
    ):
        assert error(images.decode(ros.compressed(cv2.imencode(".png", values)[1].tobytes(), label)), picture) == 0


def test_depth_and_video_packets_are_not_cameras(ros, picture):
    messages = [(ros.raw(picture, name), f"{name} is a depth") for name in ("16UC1", "32FC1")]
    messages += [(ros.compressed(picture, "16UC1; compressedDepth png"), "depth")]
    messages += [
        (ros.compressed(b"\0\0\0\1", "h264"), "h264 is a video"),
        (ros.raw(picture, "cmyk"), "'cmyk' is unknown"),
    ]
    for msg, cause in messages:
        with pytest.raises(images.NotACamera, match=cause):
            images.decode(msg)


@pytest.mark.parametrize("side", [12_000, 60_000])
def test_a_small_file_that_claims_a_huge_size_is_refused_from_its_header(ros, picture, side):
    data = bytearray(cv2.imencode(".png", picture)[1])
    data[16:24] = struct.pack(">II", side, side)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    for function in images.decode, photo_from_message, photo_bytes:
        with pytest.raises(RoseError, match="limit is 200 MB"):
            function(ros.compressed(bytes(data), "png"))


def assert_result_or_error(msg):
    for function in images.decode, lambda msg: photo_from_message(msg).image:
        with suppress(RoseError):
            image = function(msg)
            assert (image.dtype, image.shape[2]) == (np.uint8, 3)
            assert image.size <= photo_bytes(msg)


SIZES = st.integers(0, 6) | st.integers(0, 2**32 - 1)


@settings(max_examples=400)
@given(
    st.sampled_from(sorted(images.LAYOUTS)) | st.text(max_size=8),
    st.fixed_dictionaries({"width": SIZES, "height": SIZES, "step": SIZES | st.integers(6, 50)}),
    st.integers(0, 255),
    st.integers(0, 400),
)
def test_any_raw_header_gives_an_image_or_an_error(ros, picture, encoding, sizes, big, length):
    assert_result_or_error(ros.raw(picture, encoding, is_bigendian=big, data=picture.ravel()[:length], **sizes))


@settings(max_examples=200)
@given(
    st.sampled_from([".jpg", ".png", ".tiff", ".webp"]),
    st.sampled_from(["", "jpeg", "bayer_rggb16; png compressed ", "rgba8; png compressed rgba8"]) | st.text(max_size=8),
    st.dictionaries(st.integers(0, 200), st.integers(0, 255), max_size=3),
    st.none() | st.integers(0, 700),
)
def test_any_damage_to_a_compressed_image_gives_an_image_or_an_error(ros, picture, suffix, label, damage, length):
    data = bytearray(cv2.imencode(suffix, picture)[1])
    for place, value in damage.items():
        data[place % len(data)] = value
    assert_result_or_error(ros.compressed(bytes(data[:length]), label))


@pytest.mark.parametrize("encoding", ["rgb8", "bgr8", "rgba8", "rgb16", "bayer_rggb8"])
def test_the_tiff_transport_keeps_the_cameras_own_layout(ros, picture, encoding):
    data = cv2.imencode(".tiff", encode(picture, encoding))[1].tobytes()
    assert error(images.decode(ros.compressed(data, f"{encoding}; tiff compressed ")), picture) == 0


def test_bayer_that_the_jpeg_transport_made_grey_is_no_mosaic(ros):
    grey = np.random.default_rng(0).integers(0, 255, (48, 64), np.uint8)
    data = cv2.imencode(".jpg", grey)[1].tobytes()
    assert np.ptp(images.decode(ros.compressed(data, "bayer_rggb8; jpeg compressed mono8")), axis=2).max() == 0
