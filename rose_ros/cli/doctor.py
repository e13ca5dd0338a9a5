"""The `doctor` command."""

from dataclasses import asdict
from itertools import groupby
from typing import Annotated

import typer

from rose_ros.cli.options import Json, with_settings
from rose_ros.cli.terminal import say, say_json
from rose_ros.errors import needs
from rose_ros.settings import Settings
from rose_ros.wording import count


@with_settings("record")
def doctor(
    *,
    bags: Annotated[list[str] | None, typer.Argument(metavar="[BAG]...", help="Default: the running robot.")] = None,
    topic: Annotated[list[str] | None, typer.Option(help="A camera to check; may be repeated. Default: all.")] = None,
    seconds: Annotated[float, typer.Option(min=1, max=50, help="How long to listen to a robot's cameras.")] = 5.0,
    tf: Annotated[str, typer.Option(help="A robot's TF topic; `_static` is added for the other.")] = "/tf",
    json: Json = False,
    settings: Settings,
) -> None:
    """Say what will work with a running robot or a bag, and how to mend the rest."""
    from rose_ros.doctor import check_bags, check_machine

    if bags:
        examined = check_bags(bags, settings, topic or ())
    else:
        with needs("ros"):
            from rose_ros.nodes.listening import check_robot
        examined = check_robot(settings, topic or (), seconds, tf)
    findings = examined.findings + check_machine(settings, examined)
    failures, warnings = (sum(finding.level == level for finding in findings) for level in ("fail", "warn"))
    if json:
        for finding in findings:
            say_json(asdict(finding))
    else:
        for about, group in groupby(findings, lambda finding: finding.about):
            say(about)
            for finding in group:
                say(f"  {finding.level:6}{finding.check:9}{finding.text}")
                if finding.cure:
                    say(f"{'':8}{'cure':9}{finding.cure}")
        say(f"{count(failures, 'failure')}, {count(warnings, 'warning')}.")
    raise typer.Exit(1 if failures else 0)
