"""The demo and a short soak, run as a user runs them."""

import json
import subprocess
import sys

from rose_ros.nodes import shipped


def run(*arguments):
    return subprocess.check_output([sys.executable, *map(str, arguments)], text=True, timeout=300)


def test_demo_finds_the_shown_object_and_not_the_other(tmp_path, words):
    printed = run("-m", "rose_ros.demo", "--html", tmp_path / "demo.html")
    assert printed.count("(shown): SEEN") == 2 and "(not shown): NOT SEEN" in printed
    assert "(in words): SEEN" in printed
    assert "data:image/jpeg" in (tmp_path / "demo.html").read_text()


def test_demo_plays_the_users_own_video(videos):
    printed = run("-m", "rose_ros.demo", videos["garage"])
    assert "(shown): SEEN" in printed and "(not shown): NOT SEEN" in printed


def test_short_soak_keeps_the_budget_answers_every_call_and_starves_no_camera():
    report = json.loads(run(shipped("benchmarks/soak.py"), "--minutes", 0.25, "--budget-mb", 1))
    assert report["most_bytes_on_disk"] <= report["budget_bytes"] + report["largest_clip_bytes"]
    assert report["calls"] and not report["failed_calls"]
    assert all(camera["keyframes"] for camera in report["cameras"].values())
    assert report["exit_codes"] == [0, 0] and not report["tracebacks"] and report["memory_is_sound"]
