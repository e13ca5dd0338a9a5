import struct
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest

from rose_ros.records import SECOND


def write(path, frames, times_ms=None, rotation=0, codec="libx264", sound_s=0, aspect=None, **options):
    with av.open(str(path), "w", options=options) as container:
        stream = container.add_stream(codec, rate=10)
        stream.codec_context.height, stream.codec_context.width = frames[0].shape[:2]
        if times_ms:
            stream.codec_context.time_base = Fraction(1, 1000)
        if aspect:
            stream.codec_context.sample_aspect_ratio = aspect
        if codec == "mjpeg":
            stream.codec_context.pix_fmt = "yuvj420p"
        if rotation:
            stream.set_display_rotation(rotation)
        if sound_s:
            sound = container.add_stream("aac", rate=8000, layout="mono")
            silence = av.AudioFrame.from_ndarray(np.zeros((1, 8000 * sound_s), np.float32), "fltp", "mono")
            silence.sample_rate, silence.pts = 8000, 0
            container.mux(sound.encode(silence) + sound.encode())
        for index, image in enumerate(frames):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(image), "rgb24")
            frame.pts = times_ms[index] if times_ms else index
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


@pytest.fixture(scope="module")
def noise():
    return list(np.random.default_rng(0).integers(0, 255, (40, 96, 128, 3), np.uint8))


@pytest.mark.parametrize("turns", [0, 1, 2, -1])
def test_a_rotation_tag_is_applied(tmp_path, read, picture, turns):
    taken, remarks = read(write(tmp_path / "a.mp4", [np.rot90(picture, -turns)] * 2, rotation=90 * turns))
    assert not remarks
    assert np.abs(taken[0].frame.decode().astype(int) - picture).mean() < 4


@pytest.mark.parametrize("suffix", ["mp4", "mkv"])
def test_a_variable_frame_rate_gives_true_times_from_the_start(tmp_path, read, noise, suffix):
    times = [0, 33, 66, 500, 1700, 1733]
    taken, remarks = read(write(tmp_path / f"a.{suffix}", noise[:6], [2000 + time for time in times]))
    assert not remarks
    assert [each.frame.stamp for each in taken] == [time * 10**6 for time in times]


@pytest.mark.parametrize("name", ["a.mp4", "a.MOV", "a.mkv", "a.avi", "a.ts", "a.h264", "a.flv", "http:50%d é.mp4"])
def test_a_whole_file_gives_all_its_frames_in_order_and_no_remark(tmp_path, read, noise, name):
    taken, remarks = read(write(tmp_path / name, noise[:12]))
    assert not remarks
    assert [each.frame.stamp for each in taken] == [index * SECOND // 10 for index in range(12)]


@pytest.mark.parametrize("suffix", ["mp4", "mkv"])
def test_sound_that_outlasts_the_picture_is_not_a_cut(tmp_path, read, noise, suffix):
    taken, remarks = read(write(tmp_path / f"a.{suffix}", noise[:5], sound_s=3))
    assert (len(taken), remarks) == (5, [])


@pytest.mark.parametrize(
    ("suffix", "options"),
    [
        ("mp4", {"movflags": "faststart"}),
        ("mp4", {"movflags": "frag_every_frame+empty_moov"}),
        ("mkv", {}),
        ("mkv", {"live": "1"}),
        ("avi", {"codec": "mpeg4"}),
        ("ts", {}),
    ],
)
def test_a_cut_off_file_keeps_its_start_and_reports_the_loss(tmp_path, read, noise, suffix, options):
    file = write(tmp_path / f"a.{suffix}", noise, **options)
    file.write_bytes(file.read_bytes()[: file.stat().st_size * 6 // 10])
    taken, (remark,) = read(file)
    assert 10 < len(taken) < 40
    assert remark.lost
    assert "cut off" in remark.text


def test_an_mp4_without_its_index_gets_the_cure(tmp_path, read, noise):
    file = write(tmp_path / "a.mp4", noise)
    file.write_bytes(file.read_bytes()[:20_000])
    taken, (remark,) = read(file)
    assert (taken, remark.lost) == ([], True)
    assert "untrunc" in remark.text


@pytest.mark.parametrize(("name", "content"), [("a.mp4", ""), ("notes.txt", "not a video\n" * 500), ("a.yaml", "a: 1")])
def test_what_is_no_video_is_reported(tmp_path, read, name, content):
    (tmp_path / name).write_text(content)
    taken, (remark,) = read(tmp_path / name)
    assert (taken, remark.lost) == ([], True)


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "avi", "ts"])
def test_random_damage_gives_frames_or_remarks(tmp_path, read, picture, suffix):
    whole, rng = np.fromfile(write(tmp_path / f"a.{suffix}", [picture] * 5), np.uint8), np.random.default_rng(0)
    for _ in range(40):
        data = whole.copy()
        data[rng.integers(len(data), size=8)] = rng.integers(256, size=8)
        data.tofile(tmp_path / f"b.{suffix}")
        taken, remarks = read(tmp_path / f"b.{suffix}")
        assert remarks or taken[0].frame.decode().shape[2] == 3


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("turns", range(4))
def test_each_display_matrix_is_applied(tmp_path, read, picture, turns, mirrored):
    stored = np.rot90(picture[:, ::-1] if mirrored else picture, turns)
    data = bytearray(write(tmp_path / "a.mp4", [stored] * 2).read_bytes())
    # A stored (x, y) times this matrix is where it is shown: so many quarter turns clockwise, and then the mirror.
    (a, b), (c, d) = np.linalg.matrix_power([[0, 1], [-1, 0]], turns) @ np.diag([-1 if mirrored else 1, 1]) << 16
    struct.pack_into(">9i", data, data.rindex(b"tkhd") + 44, a, b, 0, c, d, 0, 0, 0, 1 << 30)
    (tmp_path / "a.mp4").write_bytes(data)
    assert np.abs(read(tmp_path / "a.mp4")[0][0].frame.decode().astype(int) - picture).mean() < 4


@pytest.mark.parametrize(("width", "rotation"), [(32, 0), (96, 0), (32, 90)])
def test_oblong_pixels_are_shown_square(tmp_path, read, picture, width, rotation):
    file = write(tmp_path / "a.mp4", [cv2.resize(picture, (width, 48))] * 2, None, rotation, aspect=Fraction(64, width))
    assert np.abs(read(file)[0][0].frame.decode().astype(int) - np.rot90(picture, rotation // 90)).mean() < 4


def test_hdr_gets_the_colours_of_the_scene(tmp_path, read, picture):
    """HDR10 with white at 203 nits, by the formulas of BT.2087 and BT.2100."""
    wide = (picture / 255) ** 2.2 @ np.array([[0.627, 0.069, 0.016], [0.329, 0.92, 0.088], [0.044, 0.011, 0.896]])
    power = (wide * 203 / 10_000) ** (2610 / 16384)
    signal = ((107 / 128 + 2413 / 128 * power) / (1 + 2392 / 128 * power)) ** (2523 / 32)
    with av.open(str(tmp_path / "a.mkv"), "w") as container:
        stream = container.add_stream("ffv1", rate=10)
        codec = stream.codec_context
        codec.width, codec.height, codec.pix_fmt = 64, 48, "yuv444p10le"
        codec.color_trc, codec.color_primaries, codec.colorspace, codec.color_range = 16, 9, 9, 1
        luma = signal @ [0.2627, 0.678, 0.0593]
        chroma = [512 + 896 * (signal[..., n] - luma) / span for n, span in ((2, 1.8814), (0, 1.4746))]
        frame = av.VideoFrame(64, 48, "yuv444p10le")
        frame.colorspace, frame.color_range = 9, 1
        for plane, values in zip(frame.planes, [64 + 876 * luma, *chroma], strict=True):
            plane.update(values.round().astype("<u2"))
        container.mux(stream.encode(frame) + stream.encode())
    assert np.abs(read(tmp_path / "a.mkv")[0][0].frame.decode().astype(int) - picture).mean() < 5


@pytest.mark.parametrize(("name", "codec"), [("a.h264", "libx264"), ("a.H265", "libx265"), ("a.mjpeg", "mjpeg")])
def test_a_bare_stream_in_a_folder_is_read(tmp_path, read, picture, name, codec):
    taken, remarks = read(write(tmp_path / name, [picture] * 5, codec=codec).parent)
    assert (len({each.frame.stamp for each in taken}), remarks) == (5, [])
    assert np.abs(taken[4].frame.decode().astype(int) - picture).mean() < 4
