"""The kinds of camera topics that bags hold."""

import base64
import gzip
import json
import struct
from fractions import Fraction

import av
import cv2
import mcap.writer
import numpy as np
import pytest
import zstandard
from google.protobuf import descriptor_pb2, message_factory, timestamp_pb2

from rose_ros.demo import footage
from rose_ros.errors import RoseError
from rose_ros.sources import images
from rose_ros.sources.bag_files import Message
from rose_ros.sources.photos import photo_bytes, photo_from_message

FILM = [np.full((64, 96, 3), (10 * n, 240 - 10 * n, 90), np.uint8) for n in range(24)]
OPTICAL = (-0.5, 0.5, -0.5, 0.5)
ENCODERS = {
    "libx264": {"tune": "zerolatency", "sc_threshold": "0"},
    "libx265": {"tune": "zerolatency", "x265-params": "log-level=none:scenecut=0:open-gop=0"},
    "libvpx-vp9": {"lag-in-frames": "0", "deadline": "realtime"},
    "libsvtav1": {"preset": "12"},
}


def packets(encoder, **options):
    codec = av.CodecContext.create(encoder, "w")
    codec.width, codec.height, codec.pix_fmt, codec.time_base = 96, 64, "yuv420p", Fraction(1, 10)
    codec.options = {"g": "8"} | ENCODERS[encoder] | options
    frames = [av.VideoFrame.from_ndarray(image) for image in FILM]
    for n, frame in enumerate(frames):
        frame.pts = n
    return [(packet.pts, bytes(packet)) for frame in [*frames, None] for packet in codec.encode(frame)]


def assert_film(ros, taken, first=0):
    assert [each.frame.stamp for each in taken] == [ros.stamp(n / 10) for n in range(first, len(FILM))]
    assert np.abs(np.array([each.frame.decode() for each in taken], int) - FILM[first:]).mean(axis=(1, 2, 3)).max() < 4


def wrap(ros, kind, label, data, time):
    header, data = ros.header(time, "optical"), np.frombuffer(data, np.uint8)
    if kind == "FFMPEGPacket":
        return ros.make("ffmpeg_image_transport_msgs/FFMPEGPacket", header, 96, 64, label, 0, 0, False, data)
    if kind == "CompressedImage":
        return ros.make("sensor_msgs/CompressedImage", header, label, data)
    return ros.make(kind, header.stamp, "optical", data, label)


@pytest.mark.parametrize(
    ("kind", "encoder", "label"),
    [
        ("CompressedImage", "libx264", "H264"),
        ("CompressedImage", "libx265", "h265"),
        ("FFMPEGPacket", "libx264", "h264;yuv420p;bgr8;rgb8"),
        ("FFMPEGPacket", "libx265", "hevc_nvenc"),
        ("foxglove_msgs/CompressedVideo", "libvpx-vp9", "vp9"),
        ("foxglove_msgs/CompressedVideo", "libsvtav1", "av1"),
    ],
)
@pytest.mark.parametrize("joined", [0, 3])
def test_a_video_topic_gives_its_frames_from_the_first_keyframe(tmp_path, ros, read, kind, encoder, label, joined):
    entries = [("/cam", n / 10, wrap(ros, kind, label, data, n / 10)) for n, data in packets(encoder)[joined:]]
    taken, remarks = read(ros.bag(tmp_path / "bag", entries))
    assert_film(ros, taken, 8 * bool(joined))
    assert remarks == []


@pytest.mark.parametrize("stamped", ["as taken", "as sent"])
def test_b_frames_come_out_in_order_with_their_own_stamps(tmp_path, ros, read, stamped):
    sent = packets("libx264", tune="psnr", bf="3", b_strategy="0")
    assert sent != sorted(sent)
    times = [(n if stamped == "as sent" else pts) / 10 for n, (pts, _) in enumerate(sent)]
    entries = [("/cam", n / 10 + 0.4, ros.compressed(sent[n][1], "h264", time)) for n, time in enumerate(times)]
    assert_film(ros, read(ros.bag(tmp_path / "bag", entries))[0])


def test_video_with_no_keyframe_is_a_loss_with_a_cure(tmp_path, ros, read):
    entries = [("/cam", n / 10, ros.compressed(data, "h264", n / 10)) for n, data in packets("libx264")[1:7]]
    taken, (remark,) = read(ros.bag(tmp_path / "bag", entries))
    assert (taken, remark.lost, "no keyframe" in remark.text) == ([], True, True)


def jpeg(image):
    return cv2.imencode(".jpg", image[..., ::-1])[1].tobytes()


def write_mcap(path, channels):
    """`channels` are (topic, schema's name, encoding, schema, [(time of recording, data)])."""
    with path.open("wb") as file:
        writer = mcap.writer.Writer(file)
        writer.start()
        for topic, name, encoding, schema, messages in channels:
            channel = writer.register_channel(topic, encoding, writer.register_schema(name, encoding, schema))
            for logged, data in messages:
                writer.add_message(channel, logged, data, logged)
        writer.finish()
    return path


def test_foxglove_json_gives_frames_poses_and_calibration(tmp_path, ros, read):
    def messages(fields):
        stamps = [ros.stamp(n / 10) for n in range(len(FILM))]
        times = [dict(zip(("sec", "nsec"), divmod(stamp, 10**9), strict=True)) for stamp in stamps]
        return [(stamps[n], json.dumps({"timestamp": time} | fields(n)).encode()) for n, time in enumerate(times)]

    size = {"frame_id": "eye", "width": 96, "height": 64}
    turn = {"parent_frame_id": "map", "child_frame_id": "body", "rotation": dict(zip("xyzw", OPTICAL, strict=True))}
    mount = {"parent_frame_id": "body", "child_frame_id": "eye", "translation": dict.fromkeys("xyz", 0)}
    mount |= {"rotation": dict.fromkeys("xyz", 0) | {"w": 1}}
    kinds = {
        "RawImage": lambda n: size | {"encoding": "rgb8", "step": 288, "data": base64.b64encode(FILM[n]).decode()},
        "CameraCalibration": lambda n: size | {"K": [48, 0, 48, 0, 48, 32, 0, 0, 1]},
        "FrameTransform": lambda n: turn | {"translation": {"x": n, "y": 0, "z": 0}},
    }
    channels = [(f"/{name}", f"foxglove.{name}", "json", b"{}", messages(make)) for name, make in kinds.items()]
    channels += [("/mounts", "foxglove.FrameTransform", "json", b"{}", messages(lambda _: mount)[:1])]
    taken, remarks = read(write_mcap(tmp_path / "a.mcap", channels))
    assert_film(ros, taken)
    view = taken[15].frame.locate()
    assert (view.camera.position[0], view.intrinsics[0], remarks) == (15, 0.5, [])


def test_foxglove_protobuf_is_read_by_the_schema_in_the_file(tmp_path, ros, read):
    files, field = descriptor_pb2.FileDescriptorSet(), descriptor_pb2.FieldDescriptorProto
    own = files.file.add(name="a.proto", package="foxglove", dependency=["google/protobuf/timestamp.proto"])
    timestamp_pb2.DESCRIPTOR.CopyToProto(files.file.add())
    fields = own.message_type.add(name="CompressedImage").field
    fields.add(name="timestamp", number=1, type=field.TYPE_MESSAGE, type_name=".google.protobuf.Timestamp")
    for number, (name, kind) in enumerate([("data", "BYTES"), ("format", "STRING"), ("frame_id", "STRING")], 2):
        fields.add(name=name, number=number, type=getattr(field, f"TYPE_{kind}"))
    kind, messages = message_factory.GetMessages(files.file)["foxglove.CompressedImage"], []
    for n, image in enumerate(FILM):
        (msg := kind(data=jpeg(image), format="jpeg")).timestamp.FromNanoseconds(ros.stamp(n / 10))
        messages.append((ros.stamp(n / 10), msg.SerializeToString()))
    channel = "/cam", "foxglove.CompressedImage", "protobuf", files.SerializeToString(), messages
    assert_film(ros, read(write_mcap(tmp_path / "a.mcap", [channel]))[0])


def test_foxglove_images_in_a_ros1_bag(tmp_path, ros1, read):
    kind = "foxglove_msgs/CompressedImage"
    entries = [("/cam", n / 10, wrap(ros1, kind, "jpeg", jpeg(image), n / 10)) for n, image in enumerate(FILM)]
    assert_film(ros1, read(ros1.bag(tmp_path / "a.bag", entries))[0])


@pytest.mark.parametrize(
    ("encoding", "data", "cause"),
    [
        ("flatbuffer", b"\0" * 40, "as flatbuffer is not read"),
        ("json", b'{"data": 5}', "unreadable"),
        ("json", b"[]", "lacks"),
    ],
)
def test_a_foxglove_topic_that_cannot_be_read_is_named(tmp_path, read, encoding, data, cause):
    channel = "/cam", "foxglove.CompressedImage", encoding, b"", [(1, data)]
    taken, (remark,) = read(write_mcap(tmp_path / "a.mcap", [channel]))
    assert (taken, remark.lost, "/cam" in remark.text, cause in remark.text) == ([], True, True, True)


def zstd(ros, image, time=0, pack=gzip.compress, encoding=b"rgb8"):
    head = struct.pack("<IIBII", *image.shape[:2], 0, image[0].nbytes, len(encoding)) + encoding
    return ros.compressed(head + pack(image.tobytes()), "zstd", time)


@pytest.mark.parametrize("pack", [gzip.compress, zstandard.compress])
def test_the_zstd_transport_is_read_whichever_way_it_packs(tmp_path, ros, read, pack):
    entries = [("/cam/image_raw/zstd", n / 10, zstd(ros, image, n / 10, pack)) for n, image in enumerate(FILM)]
    assert_film(ros, read(ros.bag(tmp_path / "bag", entries))[0])
    for length in range(0, 40, 3):
        with pytest.raises(RoseError):
            images.decode(images.unpacked(ros.compressed(bytes(entries[0][2].data[:length]), "zstd")))


def test_a_zstd_photo_is_sized_without_being_unpacked(ros):
    msg = zstd(ros, FILM[0], pack=lambda pixels: b"neither gzip nor zstd")
    assert photo_bytes(msg) == FILM[0].nbytes
    with pytest.raises(RoseError, match="zstd image are damaged"):
        photo_from_message(msg)


@pytest.mark.parametrize(("raw_frames", "chosen"), [(24, "/cam/image_raw"), (5, "/cam/image_raw/zstd")])
def test_one_camera_is_read_once_from_its_best_whole_topic(tmp_path, ros, read, raw_frames, chosen):
    entries = []
    for n, image in enumerate(FILM):
        forms = {"_raw/compressed": ros.compressed(image, time=n / 10), "_raw/zstd": zstd(ros, image, n / 10)}
        forms |= {"_raw/compressedDepth": ros.compressed(b"", "rgb8; compressedDepth", n / 10)}
        forms |= dict.fromkeys(["_rect_color"] + ["_raw"] * (n < raw_frames), ros.raw(image, time=n / 10))
        entries += [(f"/cam/image{name}", n / 10, msg) for name, msg in forms.items()]
    taken, remarks = read(bag := ros.bag(tmp_path / "bag", entries))
    assert ({each.camera for each in taken}, len(taken), remarks) == ({chosen}, 24, [])
    assert {each.camera for each in read(bag, ["/cam/image_rect_color"])[0]} == {"/cam/image_rect_color"}


GREY = next(footage.pan("garage", 1, (160, 120)))[..., 1]


@pytest.mark.parametrize(("gain", "floor"), [(1, 0), (4, 0), (16, 0), (3, 29_000)])
@pytest.mark.parametrize(
    ("topic", "encoding"), [("/a", "mono16"), ("/depth_cam/ir/image_raw", "16UC1"), ("/cam/image_raw", "16UC1")]
)
def test_16_bit_infrared_with_a_glint_keeps_its_contrast(tmp_path, ros, read, topic, encoding, gain, floor):
    values = GREY.astype(np.uint16) * gain + floor + 1
    values[10:25, 10:30] = 65_535
    (taken,), remarks = read(ros.bag(tmp_path / "bag", [(topic, 0, ros.raw(values, encoding))]))
    image = taken.frame.decode()[30:, :, 0]
    assert np.corrcoef(image.ravel(), GREY[30:].ravel())[0, 1] > 0.98
    assert (image.std() > 0.6 * GREY.std(), remarks) == (True, [])


def test_a_capped_16_bit_camera_is_not_stretched_into_a_scene(ros):
    noise = np.random.default_rng(0).normal(3000, 200, (120, 160)).astype(np.uint16)
    noise[0, 0] = 65_535
    assert images.decode(ros.raw(noise, "mono16")).std() < 8


@pytest.mark.parametrize("holes", [0, 0.1])
def test_depth_under_a_name_that_says_nothing_is_still_refused(tmp_path, ros, read, holes):
    rng = np.random.default_rng(0)
    metres = (np.linspace(800, 4000, 160) + rng.normal(0, 4, (120, 160))) * (rng.random((120, 160)) >= holes)
    taken, (remark,) = read(ros.bag(tmp_path / "bag", [("/cam/image", 0, ros.raw(metres.astype("u2"), "16UC1"))]))
    assert (taken, "is a depth encoding" in remark.text) == ([], True)


@pytest.mark.parametrize("packed", [False, True])
def test_a_stamp_is_read_from_the_first_bytes_alone(ros, ros1, packed):
    kind = "sensor_msgs/msg/Image"
    for little_endian in True, False:
        data = bytes(ros.store.serialize_cdr(ros.raw(FILM[0], time=1.5), kind, little_endian=little_endian))[:20]
        assert Message("/a", kind, 0, zstandard.compress(data) if packed else data).stamp == ros.stamp(1.5)
    data = bytes(ros1.store.serialize_ros1(ros1.raw(FILM[0], time=1.5), kind))[:20]
    assert Message("/a", kind, 0, data, "ros1").stamp == ros.stamp(1.5)
