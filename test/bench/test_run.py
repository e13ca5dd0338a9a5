"""`rose bench` on a tiny split, with real weights and short sweeps."""

import json
import shutil
from functools import partial

import PIL.Image
import pytest

from rose_ros.bench import SECTIONS, paper
from rose_ros.bench.corpus import Bench, describe_split
from rose_ros.bench.split import load_split
from rose_ros.cli.terminal import progress_bar
from rose_ros.demo import footage
from rose_ros.features import make_front_end
from rose_ros.settings import Settings

PHOTO = "cup|$x^$.jpg"  # a bar would end a table's cell, and dollars would start a formula in a plot


@pytest.fixture
def split(tmp_path):
    folder = tmp_path / "split"
    (folder / "clips").mkdir(parents=True)
    (folder / "queries").mkdir()
    with_cup = footage.place(next(footage.pan("launchpad", 1)), "cup")
    footage.write_video(folder / "clips/a.mp4", footage.pan("park", 2))
    footage.write_video(folder / "clips/b.mp4", [with_cup] * 2)
    PIL.Image.fromarray(footage.thing("cup")).save(folder / "queries" / PHOTO)
    truth = {
        "fps": 5,
        "queries": [{"file": PHOTO, "track": "things", "object": "cup"}],
        "clips": {"b.mp4": {"sightings": [{"object": "cup", "frame": 0, "box": [380, 240, 180, 165]}]}},
    }
    (folder / "truth.json").write_text(json.dumps(truth))
    return folder


@pytest.fixture
def bench(split, command):
    return partial(command, "bench", split, "--out", split.parent / "out")


def test_every_section_finds_the_cup_and_is_kept_only_for_the_same_split(bench, split, tmp_path, monkeypatch):
    for name, value in {"SHARES": (0, 0.02), "HIDDEN_UNITS": (40,), "ATOMS": (25,), "BUDGETS": (25,)}.items():
        monkeypatch.setattr(paper, name, value)
    out = tmp_path / "out"
    assert bench(*(f"--only={name}" for name in SECTIONS[:-1])).code == 0
    assert bench("--only", SECTIONS[-1]).code == 0

    tables = {path.stem: json.loads(path.read_text()) for path in out.glob("sections/*/*.json")}
    assert set(tables) == set(SECTIONS)
    without, mixed = tables["figure3"][::2], tables["figure3"][1::2]
    assert all(after["error"] < before["error"] for before, after in zip(without, mixed, strict=True))
    assert {row["mAP"] for rows in tables.values() for row in rows if "mAP" in row} == {1}
    assert {row["method"]: row["KB a clip"] for row in tables["table2"]}["dictionary, 25"] == 25 * 512 * 4 / 1000
    assert {path.stem for path in out.glob("*.png")} == {"bytes", *(f"figure{number}" for number in range(3, 8))}
    report = (out / "results.md").read_text()
    assert r"| cup\|\$x^\$.jpg | b.mp4: right | a.mp4: wrong |" in report
    assert "| default | 1.0" in report and "| recall |" in report
    assert [tables["default"][0][name] for name in ("yes", "recall", "false_yes")] == [1, 1, 0]

    shutil.copy(split / "clips/a.mp4", split / "clips/another.mp4")
    assert bench("--only", "default").code == 0
    assert "Figure" not in (out / "results.md").read_text()


def test_cached_features_are_reused_and_a_cut_off_file_is_made_again(split, tmp_path):
    setup = Bench(load_split(split), Settings(), tmp_path, progress_bar)
    front_end = make_front_end("default", setup.settings)
    first = describe_split(setup, front_end, "first")
    cut_off, *whole = tmp_path.glob("cache/*")
    content, written = cut_off.read_bytes(), [path.stat().st_mtime_ns for path in whole]
    cut_off.write_bytes(content[:-9])
    assert (describe_split(setup, front_end, "again").rows(1) == first.rows(1)).all()
    assert cut_off.read_bytes() == content
    assert whole and [path.stat().st_mtime_ns for path in whole] == written


def test_an_unknown_section_or_an_unreadable_clip_stops_the_run_by_name(bench, split):
    (split / "clips/0.mp4").write_text("not a video")
    for section, name in ("figure9", "figure9"), ("peers", "0.mp4"):
        result = bench("--only", section)
        assert (result.code, name in result.err) == (1, True)
