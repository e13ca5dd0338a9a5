import itertools

import numpy as np
import PIL.Image
import pytest

from rose_ros.records import SECOND
from rose_ros.sources.finding import find_all, find_sources
from rose_ros.sources.folders import read_images
from rose_ros.sources.footage import Taken


def write(folder, names, taken=None):
    for index, name in enumerate(names):
        exif = PIL.Image.Exif()
        exif[0x0112] = 6
        if taken:
            exif.get_ifd(0x8769).update({0x9003: f"2023:11:14 23:13:{taken[index]}", 0x9011: "+01:00"})
        PIL.Image.fromarray(np.full((8, 16, 3), 10 * index, np.uint8)).save(folder / name, exif=exif)


def test_images_come_upright_in_natural_order_one_a_second(tmp_path, read):
    write(tmp_path, ["1.png", "2.jpg", "10.JPG", "frame-3.jpg", "frame-20.jpg"])
    (tmp_path / "._1.png").write_text("macOS leaves these")
    (tmp_path / "notes.txt").touch()
    taken, _ = read(tmp_path)
    assert [each.frame.decode()[0, 0, 0] for each in taken] == [0, 10, 20, 30, 40]
    assert [each.frame.stamp / SECOND for each in taken] == [0, 1, 2, 3, 4]
    assert taken[0].frame.decode().shape == (16, 8, 3)


@pytest.mark.parametrize(
    "stems",
    [
        ("1700000000.25", "1700000000.5"),
        ("1700000000250", "1700000000500"),
        ("1700000000250000000", "1700000000500000000"),
    ],
)
def test_names_that_are_unix_times_are_the_stamps(tmp_path, read, stems):
    write(tmp_path, [f"{stem}.png" for stem in stems])
    assert [each.frame.stamp for each in read(tmp_path)[0]] == [1700000000250000000, 1700000000500000000]


@pytest.mark.parametrize(("seconds", "stamps"), [((20, 27), [1700000000, 1700000007]), ((20, 20), [0, 1])])
def test_exif_times_are_the_stamps_if_they_tell_the_images_apart(tmp_path, read, seconds, stamps):
    write(tmp_path, ["a.jpg", "b.jpg"], seconds)
    assert [each.frame.stamp / SECOND for each in read(tmp_path)[0]] == stamps


def stamps_by_name(folder):
    """Of each recording in the folder, in seconds."""
    return [
        {
            file.name: each.frame.stamp / SECOND
            for file, each in zip(source.files, (i for i in read_images(source) if isinstance(i, Taken)), strict=True)
        }
        for source in find_sources(folder)
    ]


@pytest.mark.parametrize("stray", ["preview.jpg", "0.jpg"])
def test_a_stray_image_leaves_the_others_their_dates_and_is_named(tmp_path, stray):
    write(tmp_path, ["1700000000.25.png", "1700000000.5.png", stray])
    dated, undated = stamps_by_name(tmp_path)
    assert list(dated.items()) == [("1700000000.25.png", 1700000000.25), ("1700000000.5.png", 1700000000.5)]
    assert undated == {stray: 0}
    remark = next(read_images(find_sources(tmp_path)[1]))
    assert stray in remark.text and not remark.lost


def test_each_image_keeps_the_date_that_it_has_whatever_lies_beside_it(tmp_path):
    write(tmp_path, ["a.jpg", "d.png"], (20, 27))
    write(tmp_path, ["1600000000.jpg", "b.png"])
    (tmp_path / "c.jpg").write_text("damaged")
    assert stamps_by_name(tmp_path) == [
        {"1600000000.jpg": 1600000000},
        {"a.jpg": 1700000000, "d.png": 1700000007},
        {"b.png": 0, "c.jpg": 1},
    ]


def test_a_burst_within_one_second_keeps_its_date_and_all_its_frames(tmp_path):
    write(tmp_path, ["a.jpg", "b.jpg", "c.jpg"], (20, 20, 21))
    assert stamps_by_name(tmp_path) == [{"a.jpg": 1700000000, "b.jpg": 1700000000.5, "c.jpg": 1700000001}]


def test_a_stray_image_leaves_numbered_frames_in_order(tmp_path):
    write(tmp_path, ["0.25.png", "0.5.png", "preview.jpg"])
    assert stamps_by_name(tmp_path) == [{"0.25.png": 0, "0.5.png": 1, "preview.jpg": 2}]


def test_a_folder_is_searched_for_recordings(tmp_path):
    names = (
        "day/run_0.db3 day/run_1.db3 day/run_10.db3 fleet/r_1.mcap fleet/r_2.mcap old.bag v/a.MP4 v/1.png .git/x.mp4"
    )
    for name in names.split():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    found = [(each.kind, str(each.path.relative_to(tmp_path)), len(each.files)) for each in find_sources(tmp_path)]
    assert found == [
        ("bag", "old.bag", 1),
        ("bag", "day", 3),
        ("bag", "fleet/r_1.mcap", 1),
        ("bag", "fleet/r_2.mcap", 1),
        ("video", "v/a.MP4", 1),
        ("images", "v", 1),
    ]


def test_an_empty_or_missing_folder_is_a_loss(tmp_path):
    assert [remark.lost for path in (tmp_path, tmp_path / "no") for remark in find_sources(path)] == [True, True]


def test_what_is_skipped_is_named(tmp_path):
    for name in "a.mp4", "notes.txt", "b.raw", ".hidden", "x_0.db3", "x_0.db3-wal":
        (tmp_path / name).touch()
    *sources, remark = find_all([tmp_path])
    assert (len(sources), remark.lost, remark.text.rpartition(": ")[2]) == (2, False, "b.raw, notes.txt")


@pytest.mark.parametrize(
    "bags",
    [
        [[f"{n}_my_run_2026_01_31-10_{59 - n}_00.mcap" for n in range(12)]],
        [["3_a_2026_01_31-10_00_00.db3", "4_a_2026_01_31-10_01_00.db3.zstd"]],  # the oldest parts were deleted
        [[f"{n}_a_2026_01_{day}-10_0{n}_00.mcap" for n in range(2)] for day in (30, 31)],
        [["a_0.mcap", "a_1.mcap"], ["b_0.mcap", "b_1.mcap"], ["c.mcap"]],
        [["2017-12-29-01-43-23_0.bag", "2017-12-29-02-43-23_1.bag"]],
        [["r_1.mcap"], ["r_2.mcap"]],
    ],
)
def test_the_parts_of_a_split_bag_are_joined_in_a_folder_or_as_a_list_of_files(tmp_path, bags):
    for name in itertools.chain(*bags):
        (tmp_path / name).touch()
    for paths in [tmp_path], sorted(tmp_path.iterdir()):
        assert sorted([file.name for file in source.files] for source in find_all(paths)) == bags
