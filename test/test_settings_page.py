"""After changing a setting, run this file with Python to write the table in docs/settings.md again."""

import re
import subprocess
import sys
from dataclasses import fields
from pathlib import Path

import yaml

from rose_ros.settings import Settings

ROOT = Path(__file__).parents[1]
PAGE = ROOT / "docs" / "settings.md"
ROWS = re.compile(r"(?<=\|---\|\n)(\|.*\n)*")
READERS = {"record": "recorder, `rose index`", "live": "recorder", "search": "search"}


def row(entry):
    span, choices = entry.metadata["span"], entry.metadata["choices"]
    default = str(entry.default).lower() if isinstance(entry.default, bool) else entry.default
    values = " to ".join(f"{limit:,.10g}" for limit in span) if span else ", ".join(f"`{c}`" for c in choices if c)
    readers = ", ".join(READERS[user] for user in entry.metadata["users"])
    shown = "not set" if default is None else "empty" if default in ("", ()) else f"`{default}`"
    return f"| `{entry.name}` | {shown} | {values} | {readers} | {entry.metadata['about']} |\n"


def current_page():
    return ROWS.sub(lambda _: "".join(map(row, fields(Settings))), PAGE.read_text(), count=1)


def parameters(name):
    return yaml.safe_load((ROOT / "config" / name).read_text())["/**"]["ros__parameters"]


def test_page_has_every_setting_as_it_is_declared():
    assert PAGE.read_text() == current_page(), __doc__


def test_shipped_configurations_hold_the_defaults_and_the_paper_preset():
    assert Settings(**parameters("rose.yaml")) == Settings()
    assert Settings(**parameters("paper.yaml")).preset == "paper"


def test_launch_files_can_read_the_settings_on_a_python_without_our_dependencies():
    subprocess.run([sys.executable, "-S", "-c", "import rose_ros.settings"], cwd=ROOT, check=True)


if __name__ == "__main__":
    PAGE.write_text(current_page())
