import io
import re
import subprocess
import sys
from dataclasses import fields, replace

import numpy as np
import PIL.Image
import pytest

from rose_ros.memory import Memory
from rose_ros.records import SECOND
from rose_ros.settings import Settings

FULL = "--memory", "full"


def sources(answer):
    return [match["source"].rpartition("/")[2] for match in answer["matches"]]


def test_search_prints_a_json_line_for_each_photo(desk, command, videos):
    cup, cat = command("search", "cup.jpg", "cat.jpg", "--json", "--top", 2, *FULL).json
    best = cup["matches"][0]
    x, y, width, height = best["box"]
    assert (cup["query"], cup["seen"], cat["seen"], cup["searched"]) == ("cup.jpg", True, False, [[0, 2.8]])
    assert (best["source"], best["start"], best["end"], best["seen"]) == (str(videos["cup"]), 0, 2.8, True)
    assert (1 <= best["offset_s"] < 2, 380 < x + width / 2 < 560, 240 < y + height / 2 < 405) == (True, True, True)
    assert (best["pose"], best["goal"], len(cup["matches"])) == (None, None, 2)


def test_search_prints_a_verdict_and_a_table(desk, command):
    cup, cat = (block.splitlines() for block in command("search", "cup.jpg", "cat.jpg", *FULL).out.split("\n\n"))
    assert cup[0].startswith("cup.jpg: SEEN at 1.")
    assert cup[2].split()[:2] == ["1", "yes"]
    assert cup[-1] == "Searched 0.0 s to 2.8 s of footage without dates."
    assert cat[0].startswith("cat.jpg: NOT SEEN")


def test_a_narrow_terminal_loses_columns_rather_than_folding_lines(desk, command, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    for width, columns in (50, "# seen when source"), (80, "# seen when source match"):
        monkeypatch.setenv("COLUMNS", str(width))
        table = command("search", "cup.jpg", *FULL).out.splitlines()[1:-1]
        assert table[0].split() == columns.split() and max(map(len, table)) <= width


def test_odd_photos_views_and_boxes_get_the_plain_photos_answer(desk, command):
    plain, exif = PIL.Image.open("cup.jpg"), PIL.Image.Exif()
    exif[0x0112] = 6
    plain.rotate(90, expand=True).convert("CMYK").save("tasse à café.JPG", exif=exif, quality=95)
    cut_out = PIL.Image.open("cat.jpg").resize((900, 900)).convert("RGBA")
    cut_out.putalpha(0)
    cut_out.paste(plain, (450, 20))
    cut_out.save("cut.png", compress_level=1)
    answers = command("search", "cup.jpg", "tasse à café.JPG", "cut.png", "--json", *FULL).json
    answers += command("search", "desk.jpg", "--box", "70,10,420,385", "--json", *FULL).json
    answers += command("search", "cup.jpg", "cup-side.jpg", "--views", "--json", *FULL).json
    assert [(sources(answer)[0], answer["seen"]) for answer in answers] == [("cup.mp4", True)] * 5
    assert np.ptp([answer["matches"][0]["error"] for answer in (*answers[:2], answers[3])]) < 0.03


def test_unusable_photos_are_named_and_the_others_answered(desk, command):
    (desk / "empty.jpg").touch()
    PIL.Image.new("RGB", (1, 1)).save("dot.png")
    PIL.Image.new("RGB", (99, 99), "white").save("white.png")
    result = command("search", "empty.jpg", "dot.png", "white.png", "cup.jpg", "--json", *FULL)
    assert (result.code, [answer["query"] for answer in result.json]) == (1, ["cup.jpg"])
    causes = ("empty.jpg", "empty or not an image"), ("dot.png", "1x1"), ("white.png", "blank")
    assert all(
        name in line and cause in line for (name, cause), line in zip(causes, result.err.splitlines(), strict=True)
    )


def test_filters_narrow_the_search(desk, command, videos, monkeypatch):
    monkeypatch.chdir(videos["park"].parent)
    search = "search", desk / "cup.jpg", "--json", "--memory", desk / "full"
    assert sources(command(*search, "--camera", "park.mp4", "--robot", "r2").json[0]) == ["park.mp4"]
    for narrow in ("--since", "1h ago"), ("--robot", "c3"), ("--near", "0,0,100"):
        (answer,) = command(*search, *narrow).json
        assert (answer["verdict"], answer["matches"], answer["searched"]) == ("unknown", [], [])
    said = command("search", desk / "cup.jpg", "--until", "1h ago", "--memory", desk / "full").out
    assert "UNKNOWN: no footage is within" in said and "left out 3 clips without dates" in said


def test_the_printed_time_and_file_name_of_a_sighting_find_it_again(desk, command):
    when, name = re.search(r"SEEN at (.*) in (.*)\.\n", command("search", "cup.jpg", *FULL).out).groups()
    (answer,) = command("search", "cup.jpg", "--since", when, "--until", when, "--camera", name, "--json", *FULL).json
    assert (answer["verdict"], sources(answer)) == ("seen", ["cup.mp4"])


def test_teaching_a_name_again_adds_views_unless_they_are_to_replace(desk, command):
    def finds_the_cup():
        return command("search", "--object", "it", "--json", *FULL).json[0]["seen"]

    command("teach", "it", "cup.jpg", *FULL)
    command("teach", "it", "cat.jpg", *FULL)
    assert finds_the_cup()
    command("teach", "it", "cat.jpg", "--replace", *FULL)
    assert not finds_the_cup()


def test_objects_are_taught_found_watched_and_removed_whatever_their_name(desk, command):
    name = "[/red] 杯子 <b>"
    assert command("teach", name, "cup.jpg", *FULL).code == 0
    assert sources(command("search", "--object", name, "--json", *FULL).json[0])[0] == "cup.mp4"
    assert name in command("search", "--object", "杯子", *FULL).err
    command("watch", name, *FULL)
    assert command("objects", "list", *FULL).out.splitlines()[1].split("  ")[:2] == [name, "yes"]
    command("watch", name, "--off", *FULL)
    assert command("objects", "list", "--json", *FULL).json == [{"name": name, "watched": False, "streamed": False}]
    command("objects", "remove", name, *FULL)
    assert command("objects", "list", *FULL).out == "0 objects.\n"


def test_index_goes_on_after_a_bad_file_and_exits_with_1(desk, command):
    result = command("index", "lost\x1b[2J.mp4", "cat.jpg", "--no-pictures", "--robot", "c3", *FULL)
    assert (result.code, result.out.startswith("Added 1 clip to full")) == (1, True)
    assert "lost\\x1b[2J.mp4: there is no such file" in result.err
    assert "Indexing 100 %" in result.err
    (clip,) = command("clips", "--robot", "c3", "--json", *FULL).json
    with Memory("full") as memory:
        assert memory.picture(clip["clip_id"], 0) == b""


def test_forget_merge_check_and_info_agree(desk, command):
    assert [command("merge", "full", "--memory", "copy").out for _ in range(2)] == [
        "Copied 3 clips into copy.\n",
        "Copied 0 clips into copy.\n",
    ]
    clip = command("clips", "--top", 1, "--json", *FULL).json[0]["clip_id"]
    assert [command("forget", clip, *FULL).code for _ in range(2)] == [0, 1]
    assert command("check", *FULL).out == "2 sound clips, 0 problems.\n"
    assert command("info", "--json", *FULL).json[0]["robots"] == {"r2": 2}
    assert command("forget", "--everything", *FULL).out == "Forgot 2 clips.\n"
    assert "empty" in command("search", "cup.jpg", *FULL).out


def test_a_year_in_since_does_not_wipe_every_dated_clip(desk, command):
    with Memory("full") as memory:
        recording, late = memory.load(memory.clips()[0].id), 1_700_000_000 * SECOND
        memory.put(replace(recording, clip=replace(recording.clip, start=late, end=late, held_until=late)))
    assert [command("forget", "--since", number, *FULL).code for number in ("2024", "5")] == [1, 1]
    assert command("forget", "--since", "20260101", "--robot", "r2", *FULL).out == "Forgot 0 clips.\n"
    assert command("forget", "--until", "30 days ago", *FULL).out == "Forgot 1 clip.\n"


@pytest.mark.parametrize(("typed", "options", "left"), [("n", (), 3), ("", (), 3), ("y", (), 0), ("", ("--yes",), 0)])
def test_forgetting_most_of_a_memory_says_how_much_and_asks_on_a_terminal(
    desk, command, monkeypatch, typed, options, left
):
    monkeypatch.setattr(sys, "stdin", io.StringIO(f"{typed}\n"))
    monkeypatch.setattr(sys.stdin, "isatty", lambda: True)
    result = command("forget", "--robot", "r2", *options, *FULL)
    assert "this forgets 3 of the memory's 3 clips" in result.err and ("Go on?" in result.err) != bool(options)
    assert (result.code, len(command("clips", "--json", *FULL).json)) == (bool(left), left)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("search",), "photos, --object"),
        (("search", "cup.jpg", "--object", "cup"), "only one"),
        (("search", "cup.jpg", "--box", "1,2,3"), "'1,2,3'"),
        (("search", "cup.jpg", "cat.jpg", "--box", "1,2,30,40"), "one photo"),
        (("search", "cup.jpg", "--near", "1,nan,3"), "'1,nan,3'"),
        (("search", "cup.jpg", "--since", "01/02/03"), "'01/02/03' is not a time"),
        (("search", "cup.jpg", "--since", "9", "--until", "5"), "is after until"),
        (("search", "--html", "cat.jpg", "cup.jpg"), "left as it is"),
        (("search", "cup.jpg", "--memory", "fulll"), "no memory in"),
        (("info", "--memory", "fulll"), "fulll; name another"),
        (("search", "cup.jpg", "--memory", "."), "no memory in"),
        (("forget", "--everything", "--memory", "."), "no memory in"),
        (("forget", "--everything", "--memory", ""), "memory is empty"),
        (("forget", "--everything", "--namespace", "/rose"), "not both"),
        (("index", "cup.jpg", "--model", "best"), "'best'"),
        (("index", "cup.jpg", "--model", "exhaustive"), "made with"),
        (("index", ""), "empty"),
        (("teach", "cup"), "photos or --camera"),
        (("forget",), "say what to forget"),
        (("forget", "--camera", "", "--until", "now"), "--camera is empty"),
    ],
)
def test_a_mistake_gets_one_line_and_changes_nothing(desk, command, arguments, cause):
    before = sorted(desk.iterdir())
    result = command(arguments[0], *FULL, *arguments[1:])
    (line,) = result.err.splitlines()
    assert (result.code, result.out, cause in line) == (1, "", True), line
    assert (sorted(desk.iterdir()), len(command("clips", "--json", *FULL).json)) == (before, 3)


@pytest.mark.parametrize(("name", "user"), [("index", "record"), ("search", "search")])
def test_settings_are_options(command, name, user):
    words = command(name, "--help").out.split()
    for entry in fields(Settings):
        assert "--" + entry.name.replace("_", "-") in words or user not in entry.metadata["users"]
    assert "--cameras" not in words


def test_help_and_info_load_nothing_heavy(desk):
    run = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "rose_ros.cli", "info", *FULL], capture_output=True, text=True
    )
    loaded = {line.rpartition("|")[2].strip() for line in run.stderr.splitlines()}
    assert (run.returncode, "rose_ros.memory" in loaded, "preset default" in run.stdout) == (0, True, True)
    assert not loaded & {"torch", "onnxruntime", "cv2", "faiss", "av", "PIL", "rclpy", "sklearn", "matplotlib", "ray"}
