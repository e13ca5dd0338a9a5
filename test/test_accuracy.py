"""Small things in a cluttered garage, asked for with photos from another place, under the default settings.

The two views are the stereo pair that scikit-image ships. The boxes are model-labelled.
"""

import pytest

from rose_ros import Rose, pixels
from rose_ros.demo import footage

# The photo's box in the second view, and the middle of the thing in the first. Each is 2 to 8 % of the frame's width.
THINGS = {
    "bottle": (footage.THINGS["bottle"][1], (410, 74)),
    "tail light": ((42, 190, 48, 40), (108, 210)),
    "tub": ((536, 130, 72, 44), (592, 152)),
    "carton": ((563, 60, 56, 46), (612, 83)),
    "tin": ((424, 62, 44, 32), (462, 78)),
}


def found(rose):
    names = set()
    for name, (box, (x, y)) in THINGS.items():
        best = rose.search(pixels.cut(footage.scene("garage_right"), box)).matches[0]
        left, top, width, height = best.sighting.box
        if best.seen:
            assert "garage" in best.clip.source and left < x < left + width and top < y < top + height, name
            names.add(name)
    return names


@pytest.fixture
def record(tmp_path, videos):
    frame = footage.scene("garage")[:, :740]
    films = [footage.write_video(tmp_path / "garage.mp4", [frame] * 5), videos["park"], videos["cup"]]

    def make(**settings):
        rose = Rose(tmp_path / f"memory{settings}", **settings)
        assert rose.index(films).ok
        return rose

    return make


def test_small_things_are_seen_from_another_view_and_absent_ones_are_not(record):
    rose = record()
    assert len(found(rose)) >= 4
    assert [rose.search(footage.thing(name)).verdict for name in ("cat", "helmet", "shuttle")] == ["not_seen"] * 3
    assert len(found(record(detail=0))) < 4
