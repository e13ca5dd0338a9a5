"""Which poses hold now. The recorder claims its runs, and the search node offers goals only in those."""

from dataclasses import replace
from pathlib import Path

from rose_ros.memory import claims
from rose_ros.records import Answer, Pose

STALE = "goals from earlier runs are left out, since their frame may have moved; map_name keeps them"


def claim_run(folder: Path, namespace: str, run: str) -> claims.Claim:
    """By namespace, since robots that share a memory do not share their odometry."""
    return claims.Claim(folder, "run", (namespace, run))


def with_valid_goals(answer: Answer, folder: Path, namespace: str, map_name: str) -> Answer:
    live = claims.claimed(folder, "run")

    def is_stale(goal: Pose | None) -> bool:
        return goal is not None and claims.digest((namespace, goal.run)) not in live and goal.run != map_name

    matches = [
        replace(match, sighting=replace(seen, goal=None)) if (seen := match.sighting) and is_stale(seen.goal) else match
        for match in answer.matches
    ]
    places = [replace(place, goal=None) if is_stale(place.goal) else place for place in answer.places]
    stale = places != answer.places or any(m.seen and m.sighting and is_stale(m.sighting.goal) for m in answer.matches)
    return replace(answer, matches=matches, places=places, message=answer.message + f"; {STALE}" * stale)
