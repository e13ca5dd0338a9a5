"""Reading bags as an import would, with no network and no memory."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from rose_ros.doctor.cameras import check_camera, check_skipped
from rose_ros.doctor.findings import Examination, Finding, split_cure
from rose_ros.settings import Settings
from rose_ros.sources.finding import find_all
from rose_ros.sources.footage import Account, Remark, Skipped, Source, Taken
from rose_ros.sources.reading import read_with_accounts


def check_bags(paths: Iterable[str | Path], settings: Settings, topics: Sequence[str] = ()) -> Examination:
    result = Examination()
    found = find_all(paths)
    bags = [one for one in found if isinstance(one, Source) and one.kind == "bag"]
    lost = [one.text for one in found if isinstance(one, Remark) and one.lost]
    for text in lost or ([] if bags else ["there is no bag here; `rose index` reads videos and images as they are"]):
        result.findings.append(Finding("fail", "the paths", "bag", *split_cure(text, "give a bag's folder or file")))
    for bag in bags:
        one = _check_bag(bag, settings, topics)
        name = f"{bag.path.name}: " if bags[1:] else ""
        result.findings += [replace(finding, about=name + finding.about) for finding in one.findings]
        result.cameras, result.sample = max(result.cameras, one.cameras), result.sample or one.sample
    return result


def _check_bag(bag: Source, settings: Settings, topics: Sequence[str]) -> Examination:
    result, others, covered = Examination(), [], set[str]()
    for item in read_with_accounts(bag, settings, topics):
        if isinstance(item, Taken):
            result.sample = result.sample or item.frame
        elif isinstance(item, Account):
            result.findings += check_camera(item, settings)
            result.cameras += bool(item.size)
            covered |= {item.clock, item.depth_problem, f"cannot read {item.camera}: {item.problem}"}
        elif isinstance(item, Skipped):
            others += check_skipped(item)
        elif item.text not in covered:
            text, cure = split_cure(item.text, "check what was recorded, with `ros2 bag info`")
            others.append(Finding("fail" if item.lost else "warn", "the bag", "bag", text, cure))
    result.findings += others
    return result
