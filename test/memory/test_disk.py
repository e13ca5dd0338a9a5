import json
import resource
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from rose_ros.memory import DiskError
from rose_ros.memory.check import check

BENCHMARKS = Path(__file__).parents[2] / "benchmarks"


def benchmark(name, *options):
    done = subprocess.run([sys.executable, BENCHMARKS / name, *options], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_a_write_that_the_system_refuses_loses_nothing_and_works_later(memory, recording):
    memory.put(recording(0))
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, limits[1]))
    try:
        with pytest.raises(DiskError, match="cannot write"):
            memory.put(recording(1, keyframes=30))
        assert memory.load("c0").keyframes == recording(0).keyframes
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    memory.put(recording(1, keyframes=30))
    report = check(memory)
    assert (report.clips, report.problems) == (2, [])


def test_search_goes_on_and_recording_resumes_on_a_full_or_read_only_disk():
    probe = ["unshare", "--map-root-user", "--mount", "mount", "-t", "tmpfs", "tmpfs", BENCHMARKS]
    if not shutil.which("unshare") or subprocess.run(probe, capture_output=True).returncode:
        pytest.skip("this system does not allow a private tmpfs")
    assert benchmark("full_disk.py", "--rounds", "6") == {
        "rounds": 6,
        "writes refused": 6,
        "searches failed": 0,
        "resumed": 6,
        "stored clips lost": 0,
        "checks failed": 0,
    }


def test_no_announced_clip_is_lost_to_a_kill_and_imports_resume():
    counts = benchmark("crashes.py", "--kills", "6")
    assert [count for name, count in counts.items() if name.startswith("kills")] == [2, 2, 2]
    faults = ("announced clips lost", "checks failed", "emptied too far", "imports with duplicates or gaps")
    assert [counts[name] for name in faults] == [0, 0, 0, 0]
