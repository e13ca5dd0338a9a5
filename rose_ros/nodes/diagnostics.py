"""/diagnostics, after REP 107."""

import shutil
import socket
from collections.abc import Callable
from contextlib import suppress

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node

from rose_ros.errors import RoseError
from rose_ros.memory import Memory
from rose_ros.nodes.runtime import every

OK, WARN, ERROR = DiagnosticStatus.OK, DiagnosticStatus.WARN, DiagnosticStatus.ERROR


def publish_diagnostics(node: Node, report: Callable[[], list[DiagnosticStatus]]) -> None:
    """Once a second from now on."""
    publisher = node.create_publisher(DiagnosticArray, "/diagnostics", 10)

    def publish() -> None:
        array = DiagnosticArray(status=report())
        array.header.stamp = node.get_clock().now().to_msg()
        publisher.publish(array)

    every(node, 1.0, publish)


def status(node: Node, part: str, level: bytes, message: str, **values: object) -> DiagnosticStatus:
    return DiagnosticStatus(
        name=f"{node.get_fully_qualified_name()}: {part}",
        level=level,
        message=message,
        hardware_id=socket.gethostname(),
        values=[KeyValue(key=key, value=str(value)) for key, value in values.items()],
    )


def memory_status(node: Node, memory: Memory, trouble: str, otherwise: str, **values: object) -> DiagnosticStatus:
    """ERROR with `trouble` if there is any, and else OK with the message `otherwise`."""
    try:
        clips, size = memory.usage()
        values |= {"clips": clips, "bytes": size, "budget_bytes": memory.budget.limit}
    except RoseError as error:
        trouble = str(error)
    with suppress(OSError):  # the folder may not be there yet
        values["disk_free_bytes"] = shutil.disk_usage(memory.folder).free
    return status(node, "memory", ERROR if trouble else OK, trouble or otherwise, folder=memory.folder, **values)
