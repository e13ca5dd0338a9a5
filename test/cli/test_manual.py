"""Runs docs/command-line.md. Its `console` blocks need a robot or a cluster, and are run by their own tests."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

MANUAL = (Path(__file__).parents[2] / "docs" / "command-line.md").read_text(encoding="utf-8")


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", MANUAL, re.DOTALL)


@pytest.fixture(autouse=True)
def files(desk, videos):
    shutil.copy(videos["cup"], "drive.mp4")
    Path("photos").mkdir()
    shutil.copy("cat.jpg", "photos")


def test_every_command_in_the_manual_runs(command):
    said = {}
    for line in "".join(blocks("sh")).splitlines():
        program, *arguments = shlex.split(line, comments=True)
        result = said[" ".join(arguments[:2])] = command(*arguments)
        assert (program, result.code) == ("rose", 0), (line, result.err)
    assert said["forget --camera"].out == said["forget --everything"].out == "Forgot 1 clip.\n"
    assert "SEEN at" in said["search --object"].out
    assert "<image" in Path("cup.html").read_text(encoding="utf-8")
    assert list(Path("offline").glob("*.safetensors"))

    section = MANUAL[MANUAL.index("### JSON") : MANUAL.index("`info`, `clips`")]
    (answer,) = said["search cup.jpg"].json
    assert set(re.findall(r"`(\w+)`", section)) == {*answer, *answer["matches"][0]}


def test_the_python_snippet_finds_the_cup(capsys):
    (snippet,) = blocks("python")
    exec(snippet, {})
    assert re.fullmatch(r"1 new clips; \[\]\n.*drive\.mp4 1\.\d .*\n", capsys.readouterr().out)
