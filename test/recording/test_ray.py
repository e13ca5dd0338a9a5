import ipaddress
import socket

import numpy as np
import psutil
import pytest

from rose_ros import Rose, RoseError
from rose_ros.recording.revisits import Revisits

ray = pytest.importorskip("ray", reason="needs the ray extra")


def test_ray_gives_the_serial_clips_on_loopback_though_a_worker_is_killed(tmp_path, videos, monkeypatch):
    monkeypatch.setattr(Revisits, "find", lambda *_: None)  # workers have no memory to reuse features from
    (tmp_path / "junk.mp4").write_text("junk")
    files = [videos["cup"], videos["park"], tmp_path / "junk.mp4"]
    before, killed, listening, commands = set(psutil.Process().children(recursive=True)), [], set(), []

    def kill_a_worker(done, total):
        started = [] if killed else set(psutil.Process().children(recursive=True)) - before
        for process in started:
            try:
                commands.append(" ".join(process.cmdline()))
                listening.update(c.laddr.ip for c in process.net_connections() if c.status == psutil.CONN_LISTEN)
                if commands[-1].startswith("ray::_work") and not killed:
                    process.kill()
                    killed.append(process)
            except psutil.NoSuchProcess:
                continue

    with Rose(tmp_path / "serial", clip_seconds=1.0) as serial, Rose(tmp_path / "ray", clip_seconds=1.0) as spread:
        expected, report = serial.index(files), spread.index(files, progress=kill_a_worker, ray="local")
        assert killed
        assert report == expected
        assert (report.clips, len(report.problems)) == (6, 1)
        assert set(spread.memory.clips()) == set(serial.memory.clips())
        for clip in serial.memory.clips():
            ours, theirs = spread.memory.load(clip.id), serial.memory.load(clip.id)
            assert ours.keyframes == theirs.keyframes
            np.testing.assert_equal(ours.arrays, theirs.arrays)
    assert listening
    assert all(ipaddress.ip_address(ip.removeprefix("::ffff:")).is_loopback for ip in listening), listening
    assert not any("dashboard.py" in command for command in commands)  # it would ask the clouds' metadata addresses


def test_a_ray_client_address_is_refused_with_the_way_out(tmp_path, videos):
    with Rose(tmp_path) as rose, pytest.raises(RoseError, match="HOST:PORT or auto"):
        rose.index(videos["cup"], ray="ray://")


def test_an_address_where_no_ray_listens_is_refused(tmp_path, videos):
    with socket.socket() as deaf, Rose(tmp_path) as rose:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(RoseError, match="cannot reach Ray"):
            rose.index(videos["cup"], ray=f"127.0.0.1:{deaf.getsockname()[1]}")


def test_a_ray_newer_than_was_checked_is_not_started(tmp_path, videos, monkeypatch):
    monkeypatch.setattr(ray, "__version__", "2.100.0")
    with Rose(tmp_path) as rose, pytest.raises(RoseError, match=r"Ray 2\.100\.0 is not known to stay off the network"):
        rose.index(videos["cup"], ray="local")
