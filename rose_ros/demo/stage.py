"""The real nodes as child processes, with the shipped configuration, talking only to this machine."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

from rose_ros.errors import RoseError
from rose_ros.nodes import shipped

START_S = 600.0  # the first start downloads and converts the weights
STOP_S = 10.0


def isolate() -> None:
    """Keeps this process and its children on this machine, in a ROS domain that a robot is unlikely to use."""
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    os.environ["ROS_DOMAIN_ID"] = str(40 + os.getpid() % 60)  # up to 101 is clear of Linux's ephemeral ports
    os.environ.pop("ROS_STATIC_PEERS", None)
    if os.environ.get("ROS_DISTRO") == "humble":
        os.environ["ROS_LOCALHOST_ONLY"] = "1"


class RunningNode:
    """`recorder` or `search`, started as the launch file starts it. Its output goes to the file `log`."""

    def __init__(self, name: str, log: Path, namespace: str = "/rose", **parameters: object) -> None:
        command = [sys.executable, "-m", f"rose_ros.nodes.{name}", "--ros-args", "-r", f"__ns:={namespace}"]
        command += ["--params-file", str(shipped("config/rose.yaml"))]
        for key, value in parameters.items():
            command += ["-p", f"{key}:={json.dumps(value, default=str, ensure_ascii=False)}"]  # JSON is YAML
        self._name = name
        self._log = log
        with log.open("w") as file:
            # Not started in a checkout, which `-m` would import in place of the installed package.
            self.process = subprocess.Popen(command, stdout=file, stderr=file, cwd=log.parent)

    @property
    def log(self) -> str:
        return self._log.read_text()

    def wait_until_ready(self) -> "RunningNode":
        deadline = time.monotonic() + START_S
        while "node is ready" not in self.log:
            if self.process.poll() is not None or time.monotonic() > deadline:
                self.stop()
                raise RoseError(f"the {self._name} node did not start:\n{self.log}")
            time.sleep(0.02)
        return self

    def stop(self, number: int = signal.SIGINT) -> int:
        """The exit code."""
        self.process.send_signal(number)
        try:
            return self.process.wait(STOP_S)
        except subprocess.TimeoutExpired:
            self.process.kill()
            return self.process.wait()

    def __enter__(self) -> "RunningNode":
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
