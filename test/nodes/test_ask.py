"""The `rose` commands that talk to a running robot."""

import PIL.Image
import pytest

from rose_ros.demo import footage
from rose_ros.memory import Memory


def test_ask_answers_as_search_does_on_the_robots_memory(robot, command, tmp_path):
    PIL.Image.fromarray(footage.thing("cup")).save(photo := tmp_path / "cup.png")
    (asked,) = command("ask", photo, "--top", 1, "--json", "--html", tmp_path / "cup.html").json
    (searched,) = command("search", photo, "--top", 1, "--json", "--memory", robot.memory).json
    (ours,), (theirs,) = asked["matches"], searched["matches"]
    assert (asked["seen"], ours["clip_id"]) == (searched["seen"], robot.scenes["cup"].id)
    for field in "clip_id", "source", "box", "stamp", "goal":
        assert ours[field] == theirs[field], field
    assert ours["offset_s"] is None
    assert ours["confidence"] == pytest.approx(theirs["confidence"], abs=1e-3)
    assert "<image" in (tmp_path / "cup.html").read_text(encoding="utf-8")


def test_the_robots_refusal_is_one_line(robot, command):
    result = command("ask", "--object", "unicorn")
    assert (result.code, len(result.err.splitlines()), "'unicorn'" in result.err) == (1, 1, True)


def test_commands_with_a_namespace_reach_the_running_node(robot, command, tmp_path):
    there = "--namespace", "/rose"
    PIL.Image.fromarray(footage.thing("helmet")).save(photo := tmp_path / "helmet.png")
    assert command("teach", "helmet", photo, *there).code == command("watch", "helmet", *there).code == 0
    assert {"name": "helmet", "watched": True, "streamed": False} in command("objects", "list", "--json", *there).json
    assert command("objects", "remove", "helmet", *there).code == 0 and not Memory(robot.memory).objects.has("helmet")
    with robot.camera("/qos") as player:
        clip = robot.record(player, footage.pan("coins", 3))
    assert command("clips", "--camera", "/qos", "--json", *there).json[0]["clip_id"] == clip.id
    assert command("forget", clip.id, *there).out == "Forgot 1 clip.\n" and not Memory(robot.memory).has(clip.id)
