"""Shared by all tests. Photos and footage come from `rose_ros.demo.footage`."""

import os
import time
from pathlib import Path

import pytest
from hypothesis import settings

from rose_ros.demo import footage

os.environ.setdefault("OMP_NUM_THREADS", "1")

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    """With `--dist loadgroup`, a folder stays whole and in order in one process, since its tests share fixtures."""
    if not getattr(config.option, "loadgroup", False):
        return
    group = {item: item.path.relative_to(Path(__file__).parent).parts[0] for item in items}
    for item in items:
        item.add_marker(pytest.mark.xdist_group(group[item]))
    # The longest start first, so that the processes end together. The build then runs beside the nodes, at a lower
    # priority.
    items.sort(key=lambda item: group[item] not in ("nodes", "test_install.py"))


@pytest.fixture(scope="session")
def videos(tmp_path_factory):
    """Three videos of 3 s at 5 fps, by name. Only "cup" shows the cup, from 1 s to 2 s; none shows the cat."""
    folder = tmp_path_factory.mktemp("videos")
    with_cup = [footage.place(f, "cup") if 5 <= i < 10 else f for i, f in enumerate(footage.pan("launchpad", 15))]
    films = {"cup": with_cup, "garage": footage.pan("garage", 15), "park": footage.pan("park", 15)}
    return {name: footage.write_video(folder / f"{name}.mp4", frames) for name, frames in films.items()}


@pytest.fixture(scope="session")
def words():
    """The model for words is in the cache, so that no service is "busy" with its first download."""
    from rose_ros import Settings
    from rose_ros.features.words.siglip import Siglip

    Siglip(Settings())


@pytest.fixture(scope="session")
def until():
    """until(condition) waits for a true result and returns it. The limit is only there to end a test that hangs."""

    def wait(condition):
        deadline = time.monotonic() + 60
        while not (result := condition()):
            assert time.monotonic() < deadline, "the condition never came true"
            time.sleep(0.02)
        return result

    return wait


@pytest.fixture
def command(capsys):
    """command("info", "--memory", folder) runs `rose` in this process, and gives its code, out, err and JSON lines."""
    import json
    from types import SimpleNamespace

    from rose_ros.cli import main

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        lines = [json.loads(line) for line in out.splitlines()] if "--json" in arguments else []
        return SimpleNamespace(code=stop.value.code, out=out, err=err, json=lines)

    return run
