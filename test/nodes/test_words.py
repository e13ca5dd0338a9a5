"""Words, matches and agents against running nodes."""

import os
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import anyio
import pytest
from mcp import Client, StdioServerParameters

from rose_ros import Rose, RoseError, srv
from rose_ros.demo import footage
from rose_ros.features import weights
from rose_ros.records import Photo

FRONT = "/front/image_raw"


def test_a_phrase_gives_a_match_that_can_be_taught_shown_and_rejected(robot, command, words):
    reply = robot.call(srv.Search, "search", text="a cup of coffee", camera=FRONT)
    first, second = reply.matches[:2]
    assert (reply.verdict, first.clip.id, first.has_pose) == ("seen", robot.scenes["cup"].id, True)
    there = "--namespace", "/rose"
    assert command("teach", "that cup", "--match", first.id, *there).code == 0
    assert command("reject", "that cup", second.id, *there).code == 0
    shown = command("objects", "show", "that cup", "--json", *there).json
    assert [(one["rejected"], one["match_id"]) for one in shown] == [(False, first.id), (True, second.id)]
    (answer,) = command("ask", "--text", "That cup", "--camera", FRONT, "--json").json
    assert answer["seen"] and "taught" in answer["message"]
    robot.client.remove("that cup")


def test_an_agent_reaches_the_running_robot(robot, words):
    arguments = ["-m", "rose_ros.cli", "mcp", "--namespace", "/rose"]

    async def ask():
        async with Client(StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ))) as agent:
            return (await agent.call_tool("search", {"text": "a motorcycle", "camera": FRONT})).content

    text, picture = anyio.run(ask)
    assert text.text.startswith("SEEN") and robot.scenes["garage"].id in text.text and picture.data


def test_photos_are_answered_while_the_model_for_words_downloads(other_robot, tmp_path, videos, monkeypatch):
    with Rose(other_robot.memory) as rose:
        rose.index(videos["cup"])
    asked, given_up = threading.Event(), threading.Event()

    class SlowHub(BaseHTTPRequestHandler):
        def do_HEAD(self):
            asked.set()
            given_up.wait(60)
            self.send_error(403)

    cache, real = tmp_path / "hub", weights.fetch(weights.DINO).parents[2]
    cache.mkdir()
    (cache / real.name).symlink_to(real)
    with ThreadingHTTPServer(("127.0.0.1", 0), SlowHub) as hub, ThreadPoolExecutor() as threads:
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        for name in [name for name in os.environ if "proxy" in name.lower() or name == "HF_HUB_OFFLINE"]:
            monkeypatch.delenv(name)
        for name, value in {"HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}", "HF_HUB_CACHE": cache}.items():
            monkeypatch.setenv(name, str(value))
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
        other_robot.start("search")
        words = threads.submit(other_robot.client.search, text="a cup")
        other_robot.until(asked.is_set)
        assert other_robot.client.search([Photo(footage.thing("cup"))]).seen and not words.done()
        given_up.set()
        with pytest.raises(RoseError, match=r"cannot download.*rose weights"):
            words.result()
        hub.shutdown()
