"""What is on disk: clips, taught objects, and the limits that bound them."""

from rose_ros.memory.database import DamageError, DiskError
from rose_ros.memory.info import Info
from rose_ros.memory.objects import Taught
from rose_ros.memory.scope import in_scope
from rose_ros.memory.store import Memory

__all__ = ["DamageError", "DiskError", "Info", "Memory", "Taught", "in_scope"]
