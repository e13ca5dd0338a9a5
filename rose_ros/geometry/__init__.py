"""Where a frame was taken from, and where to drive to see it again. The same code serves bags and live robots."""

from rose_ros.geometry.calibration import info_topic
from rose_ros.geometry.clock import nanoseconds
from rose_ros.geometry.goals import goal
from rose_ros.geometry.locator import POSE_TYPES, Locator

__all__ = ["POSE_TYPES", "Locator", "goal", "info_topic", "nanoseconds"]
