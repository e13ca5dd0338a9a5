"""Small files that decode to a great many bytes, by every way in."""

import io
import struct
import subprocess
import sys
import tracemalloc
import zlib
from fractions import Fraction
from functools import cache

import av
import cv2
import numpy as np
import PIL.Image
import pytest
import zstandard
from mcap.writer import CompressionType, Writer

from rose_ros.errors import RoseError
from rose_ros.limits import MAX_MESSAGE_BYTES
from rose_ros.sources import bag_files, images
from rose_ros.sources.photos import load_photo, photo_bytes, photo_from_message

GREY, RGB, RGBA = 0, 2, 6  # PNG's colour types
TRANSPORT = "rgb16; png compressed bgr16"
REFUSAL = "the limit is 200 MB"


@cache
def png(width, height, colour, bits):
    """A whole black PNG, made without holding its pixels."""
    row, packer = bytes(1 + width * {GREY: 1, RGB: 3, RGBA: 4}[colour] * bits // 8), zlib.compressobj(1)
    data = b"".join(packer.compress(row) for _ in range(height)) + packer.flush()
    chunks = b"IHDR" + struct.pack(">IIBBBBB", width, height, bits, colour, 0, 0, 0), b"IDAT" + data, b"IEND"
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) for chunk in chunks
    )


@pytest.mark.skipif(sys.platform != "linux", reason="the peak of resident memory is read from /proc")
def test_a_huge_png_is_refused_everywhere_without_being_decoded(tmp_path):
    for name in "huge.png", "huge.video":
        (tmp_path / name).write_bytes(png(12_000, 9_990, RGBA, 16))
    script = f"""
import pathlib, types
from rose_ros.errors import RoseError
from rose_ros.sources import finding, folders, images, photos, videos
file = pathlib.Path("huge.png")
plain, labelled = (types.SimpleNamespace(format=label, data=file.read_bytes()) for label in ("png", {TRANSPORT!r}))
for way in (
    lambda: images.decode(plain),
    lambda: photos.photo_from_message(plain),
    lambda: photos.photo_from_message(labelled),
    lambda: photos.load_photo(file),
    lambda: next(folders.read_images(finding.find_sources(file)[0])).frame.decode(),
    lambda: next(videos.read_video(pathlib.Path("huge.video"))).frame.decode(),
):
    try:
        way()
    except RoseError as error:
        print(error)
print(pathlib.Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
"""
    *errors, peak_kb = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True).splitlines()
    assert [REFUSAL in error for error in errors] == [True] * 6
    assert int(peak_kb) < 250_000


def test_the_limit_counts_the_bytes_that_each_decoder_makes(ros):
    shallow, deep = (png(8000, 6000, RGB, bits) for bits in (8, 16))
    assert images.frame_bytes(ros.compressed(shallow, "png")) == photo_bytes(ros.compressed(deep, "png")) == 144e6
    for function in images.decode, photo_from_message, photo_bytes:
        with pytest.raises(RoseError, match=f"takes 288 MB.*{REFUSAL}"):
            function(ros.compressed(deep, TRANSPORT))
    with pytest.raises(RoseError, match=f"takes 288 MB.*{REFUSAL}"):
        images.decode(ros.raw(np.zeros((1, 1, 3), np.uint16), "rgb16", width=8000, height=6000))


def test_grey_counts_as_the_colour_that_it_becomes():
    with pytest.raises(RoseError, match="takes 243 MB"):
        load_photo(png(9000, 9000, GREY, 1))


def test_a_tiff_counts_by_its_depth_and_by_its_tiles(ros):
    deep = cv2.imencode(".tiff", np.zeros((10, 10, 3), np.uint16))[1].tobytes()
    assert images.frame_bytes(ros.compressed(deep, "tiff")) == 600
    file = io.BytesIO()
    PIL.Image.new("RGB", (10, 10)).save(file, "TIFF", tiffinfo={0xAB42: 16_000, 0xAB43: 16_000})
    tiled = (
        file.getvalue().replace(b"\x42\xab", b"\x42\x01").replace(b"\x43\xab", b"\x43\x01")
    )  # Pillow writes no tiles
    with pytest.raises(RoseError, match=f"16000x16000.*{REFUSAL}"):
        load_photo(tiled)


def test_an_8k_frame_in_16_bits_and_a_48_megapixel_photo_are_read(ros):
    assert images.decode(ros.compressed(png(7680, 4320, RGB, 16), TRANSPORT)).shape == (4320, 7680, 3)
    assert load_photo(png(8000, 6000, RGB, 16)).image.shape == (1000, 1334, 3)


def test_the_views_of_a_request_share_the_limit(ros):
    requests = pytest.importorskip("rose_ros.nodes.requests", reason="ROS 2 is not installed")
    with pytest.raises(RoseError, match=f"288 MB together.*{REFUSAL}"):
        requests.read_views([ros.compressed(png(8000, 6000, RGB, 8), "png")] * 2, [])


def test_a_video_that_turns_huge_keeps_its_other_frames(tmp_path, read):
    with av.open(str(tmp_path / "a.mov"), "w") as container:
        stream = container.add_stream("png", rate=1, width=16, height=16, pix_fmt="rgb24")
        for time, size in enumerate([(16, 16, RGB, 8), (12_000, 9_990, RGBA, 16), (16, 16, RGB, 8)]):
            packet = av.Packet(png(*size))
            packet.stream, packet.time_base, packet.pts, packet.dts = stream, Fraction(1), time, time
            container.mux(packet)
    taken, (remark,) = read(tmp_path / "a.mov")
    assert [each.frame.decode().shape for each in taken] == [(16, 16, 3)] * 2 and remark.lost


@pytest.mark.parametrize(
    ("storage", "compression"),
    [
        ("MCAP", "STORAGE"),
        ("MCAP", "MESSAGE"),
        ("MCAP", "FILE"),
        ("MCAP", "lz4"),
        ("SQLITE3", "FILE"),
        ("ROS1", "LZ4"),
        ("ROS1", "BZ2"),
    ],
)
def test_a_huge_message_in_a_bag_is_dropped_without_being_unpacked(
    tmp_path, ros, ros1, read, picture, monkeypatch, storage, compression
):
    monkeypatch.setattr(bag_files, "MAX_MESSAGE_BYTES", 2_000_000)  # so that writing the bag is quick
    kit = ros1 if storage == "ROS1" else ros
    frames = picture, np.zeros((3000, 4000, 3), np.uint8), picture
    entries = [("/cam", time, kit.raw(frame, time=time)) for time, frame in enumerate(frames)]
    if compression == "lz4":
        with (bag := tmp_path / "a.mcap").open("wb") as file:
            writer = Writer(file, chunk_size=10**9, compression=CompressionType.LZ4)
            writer.start()
            channel = writer.register_channel("/cam", "cdr", writer.register_schema("sensor_msgs/msg/Image", "", b""))
            for _, _, msg in entries:
                writer.add_message(channel, 0, bytes(ros.store.serialize_cdr(msg, msg.__msgtype__)), 0)
            writer.finish()
    else:
        bag = kit.bag(tmp_path / ("a.bag" if kit.ros1 else "a"), entries, storage, compression)
    tracemalloc.start()
    taken, (remark,) = read(bag)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert [each.frame.stamp for each in taken] == [kit.stamp(0), kit.stamp(2)]
    assert remark.lost and "too large" in remark.text
    assert peak < frames[1].nbytes / 2


def test_a_packed_message_that_does_not_state_its_size_is_measured(ros, picture):
    pack, kind = zstandard.ZstdCompressor(write_content_size=False).compress, "sensor_msgs/msg/Image"
    assert bag_files.Message("/cam", kind, 0, pack(ros.store.serialize_cdr(ros.raw(picture), kind))).parse().width == 64
    with pytest.raises(RoseError, match="too large"):
        bag_files.Message("/cam", kind, 0, pack(bytes(MAX_MESSAGE_BYTES + 1))).parse()
