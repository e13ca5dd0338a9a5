"""What the benchmarks of the nodes share."""

import tempfile
from contextlib import ExitStack
from pathlib import Path

import psutil
from diagnostic_msgs.msg import DiagnosticArray

from rose_ros.demo.stage import RunningNode, isolate
from rose_ros.nodes.client import Client


class Rig(ExitStack):
    """A scratch memory, a client, and the latest diagnostics by name."""

    def __init__(self):
        super().__init__()
        isolate()
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory()))
        self.memory = self.folder / "memory"
        self.client = self.enter_context(Client())
        self.diagnostics = {}
        self.client.node.create_subscription(DiagnosticArray, "/diagnostics", self._on_diagnostics, 10)

    def start(self, name, **parameters):
        running = RunningNode(name, self.folder / f"{name}.log", **{"memory": self.memory} | parameters)
        return self.enter_context(running).wait_until_ready()

    def camera(self, topic):
        return self.diagnostics[f"/rose/recorder: camera {topic}"]

    def _on_diagnostics(self, array):
        self.diagnostics |= {status.name: {v.key: v.value for v in status.values} for status in array.status}


def cpu_seconds(process):
    times = psutil.Process(process.pid).cpu_times()
    return times.user + times.system


def resident_mb(process):
    return psutil.Process(process.pid).memory_info().rss / 1e6
