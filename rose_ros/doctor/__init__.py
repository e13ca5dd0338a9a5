"""What will work with a robot or a bag, and the cure for what will not. `nodes/listening.py` listens to the robot."""

from rose_ros.doctor.bags import check_bags
from rose_ros.doctor.cameras import check_camera, check_skipped
from rose_ros.doctor.findings import Examination, Finding
from rose_ros.doctor.machine import check_machine

__all__ = ["Examination", "Finding", "check_bags", "check_camera", "check_machine", "check_skipped"]
