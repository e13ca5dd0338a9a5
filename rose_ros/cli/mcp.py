"""`rose mcp`."""

from rose_ros.cli.options import Robot, reach, with_settings
from rose_ros.errors import needs
from rose_ros.settings import Settings


@with_settings("search")
def mcp(*, namespace: Robot = None, settings: Settings) -> None:
    """Serve a memory or a running robot to an LLM agent, by the Model Context Protocol on standard input and output."""
    with needs("mcp"):
        from rose_ros.agent.server import serve

    with reach(settings, namespace) as target:
        serve(target)
