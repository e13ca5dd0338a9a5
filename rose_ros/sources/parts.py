"""Which files are the parts of one split bag, where no `metadata.yaml` says so."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

ENDING = r"\.(?:mcap|db3|bag)(?:\.zstd|\.active)?"
COUNTED = re.compile(
    rf"(?P<number>\d+)_(?P<name>.*?)_?(?P<time>\d{{4}}(?:_\d\d){{2}}-\d\d(?:_\d\d){{2}}){ENDING}", re.I
)
DATED = re.compile(rf"(?P<name>.*?)(?P<time>\d{{4}}(?:-\d\d){{5}})_(?P<number>\d+){ENDING}", re.I)  # ROS 1
PLAIN = re.compile(rf"(?P<name>.*)(?P<time>)_(?P<number>\d+){ENDING}", re.I)


class _Part(NamedTuple):
    time: str
    number: int
    file: Path


def join_parts(files: Iterable[Path]) -> list[tuple[Path, ...]]:
    """Bags, in the order of their first files. rosbag2 writes NAME_0.mcap, and its later releases 0_NAME_TIME.mcap."""
    files = whole_parts(files)
    series: dict[tuple[Path, str, re.Pattern[str]], list[_Part]] = {}
    for file in files:
        if match := _match(file):
            part = _Part(match["time"], int(match["number"]), file)
            series.setdefault((file.parent, match["name"], match.re), []).append(part)
    bags: list[list[_Part]] = []
    for (*_, form), parts in series.items():
        numbers = {part.number for part in parts}
        if form is PLAIN and 0 not in numbers:  # robot_1.mcap and robot_2.mcap
            continue
        # The times are local and may go back, so they count only where one name was recorded more than once.
        parts = sorted(parts) if len(numbers) < len(parts) else sorted(parts, key=lambda part: part.number)
        for index, part in enumerate(parts):
            bags += [[]] if not index or part.number <= parts[index - 1].number else []
            bags[-1].append(part)
    joined = {part.file: tuple(one.file for one in bag) for bag in bags for part in bag}
    return list(dict.fromkeys(joined.get(file, (file,)) for file in files))


def is_first_part(file: Path) -> bool:
    return (match := _match(file)) is not None and int(match["number"]) == 0


def whole_parts(files: Iterable[Path]) -> tuple[Path, ...]:
    """A recorder that was killed while compressing leaves a part twice, and the plain one is whole."""
    given = dict.fromkeys(files)
    return tuple(file for file in given if file.suffix != ".zstd" or file.with_suffix("") not in given)


def _match(file: Path) -> re.Match[str] | None:
    return next(filter(None, (form.fullmatch(file.name) for form in (COUNTED, DATED, PLAIN))), None)
