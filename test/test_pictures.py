import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rose_ros import pictures, pixels
from rose_ros.demo import footage
from rose_ros.pictures import Picture

WINDOW = (0.5, 0.5, 0.5 + 1 / 16, 0.5 + 1 / 12)
SHARP = np.tile(footage.scene("garage")[:480, :640], (3, 3, 1))  # 1920x1440, with detail in every pixel


@pytest.mark.parametrize("name", ["garage", "table", "portrait", "gravel", "launchpad"])
def test_a_picture_keeps_its_colours_within_its_share_of_bytes(name):
    frame = next(footage.pan(name, 2))
    data = pictures.pack(frame)
    assert len(data) < 1.3 * pictures.FRAME_BYTES
    assert np.abs(pixels.resize(Picture(data).whole, 32, 24) - pixels.resize(frame, 32, 24).astype(int)).mean() < 4


@pytest.mark.parametrize("frame", [SHARP, SHARP[:480, :640]], ids=["1920", "640"])
def test_a_window_is_kept_sharper_than_the_whole_frame_would_keep_it(frame):
    truth = pixels.cut(frame, pixels.frame_box(WINDOW, pixels.size_of(frame)))

    def fidelity(windows):
        picture = Picture(pictures.pack(frame, windows))
        shown = picture.render(pixels.frame_box(WINDOW, picture.size))
        return cv2.PSNR(pixels.resize(shown, *pixels.size_of(truth)), truth)

    assert fidelity([WINDOW] * 12) > fidelity([]) + 3  # dB


TILED = Picture(pictures.pack(SHARP, [WINDOW, (0, 0, 0.125, 1 / 6), (0.875, 5 / 6, 1, 1)]))


@settings(max_examples=30)
@given(st.integers(0, 550), st.integers(0, 390), st.integers(90, 640), st.integers(90, 480))
def test_any_part_of_a_picture_with_tiles_shows_that_part(x, y, width, height):
    box = x, y, min(width, 640 - x), min(height, 480 - y)
    shown, truth = TILED.render(box), pixels.cut(SHARP, tuple(3 * value for value in box))
    shades = [cv2.cvtColor(pixels.resize(one, 6, 6), cv2.COLOR_RGB2GRAY) for one in (shown, truth)]
    assert cv2.absdiff(*shades).mean() < 8
