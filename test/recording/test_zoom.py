from dataclasses import replace

import numpy as np
import pytest

from rose_ros import pixels
from rose_ros.demo import footage
from rose_ros.recording.atom_map import AtomMap
from rose_ros.recording.keyframes import Shot
from rose_ros.recording.pipeline import Pipeline
from rose_ros.recording.zoom import MOST, REFILL, Chooser
from rose_ros.records import Clip, Viewpoint
from rose_ros.settings import Settings

GARAGE = next(footage.pan("garage", 2))


@pytest.fixture(scope="module")
def pipeline():
    return Pipeline(Settings())


def choices(pipeline, image, detail, keyframes):
    chooser, (whole,) = Chooser(pipeline.front_end, detail), pipeline.front_end.describe([image])
    for _ in range(keyframes):
        chooser.note(whole, windows := chooser.choose(image, whole))
        yield windows


def test_a_small_object_in_a_plain_view_gets_the_first_window(pipeline):
    wall = np.full((960, 1280, 3), 170, np.uint8)
    first = next(choices(pipeline, footage.place(wall, "cup", (900, 300, 50, 46)), 1, 1))[0]
    assert first[0] < 925 / 1280 < first[2] and first[1] < 323 / 960 < first[3]


@pytest.mark.parametrize("detail", [0, 0.5, 1, 2])
def test_detail_bounds_the_windows_and_all_lie_in_the_frame(pipeline, detail):
    windows = [area for chosen in choices(pipeline, GARAGE, detail, 10) for area in chosen]
    assert detail * REFILL * 5 <= len(windows) <= detail * (MOST + 9 * REFILL)
    assert all(0 <= left < right <= 1 and 0 <= top < bottom <= 1 for left, top, right, bottom in windows)


def test_the_next_keyframe_of_one_view_zooms_in_elsewhere(pipeline):
    first, second = choices(pipeline, GARAGE, 0.3, 2)
    assert second and all(pixels.iou(second[0], earlier) < 0.5 for earlier in first)


def test_a_stored_clip_points_to_where_each_window_was_and_what_it_showed(pipeline):
    draft, shot = pipeline.begin(), Shot(0, GARAGE, GARAGE, (640, 480), Viewpoint, 0)
    other = replace(shot, stamp=1, image=GARAGE[::-1].copy(), preview=GARAGE[::-1].copy())
    described = [pipeline.add([(draft, one)])[0] for one in (shot, other)]
    stored = AtomMap.of_clip(pipeline.model, draft.builder.build(Clip("", "", 0, 1, 1)).arrays)
    windows = [(n, one.windows[0]) for n, one in enumerate(described)]
    windows += [(n, window) for n, one in enumerate(described) for window in one.windows[1:]]
    assert len(windows) == len(stored.keyframes) > 20
    for index, (keyframe, window) in enumerate(windows):
        assert (stored.keyframes[index], stored.area(index)) == (keyframe, pytest.approx(window.area, abs=1e-4))
        assert (stored.atoms[stored.layout(index)] * window.rows[window.layout]).sum(axis=2).mean() > 0.7
