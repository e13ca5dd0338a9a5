"""The ROS 2 side: the only code that imports rclpy. A node converts messages, calls the library and publishes."""

from pathlib import Path


def shipped(name: str) -> Path:
    """A file such as `config/rose.yaml`, in the checkout or wherever pip or colcon installed it."""
    package = Path(__file__).absolute().parents[1]
    places = [package.parent / name, *(prefix / "share" / "rose_ros" / name for prefix in package.parents)]
    return next((place for place in places if place.exists()), Path(name))
