"""Which poses hold now. The recorder claims its runs, and the search node offers goals only in those."""

from dataclasses import replace
from pathlib import Path

from rose_ros.memory import claims
from rose_ros.records import Answer, Match

STALE = "goals from earlier runs are left out, since their frame may have moved; map_name keeps them"


def claim_run(folder: Path, namespace: str, run: str) -> claims.Claim:
    """By namespace, since robots that share a memory do not share their odometry."""
    return claims.Claim(folder, "run", (namespace, run))


def with_valid_goals(answer: Answer, folder: Path, namespace: str, map_name: str) -> Answer:
    live = claims.claimed(folder, "run")

    def checked(match: Match) -> Match:
        goal = match.sighting and match.sighting.goal
        if not (match.sighting and goal) or claims.digest((namespace, goal.run)) in live or goal.run == map_name:
            return match
        return replace(match, sighting=replace(match.sighting, goal=None))

    matches = list(map(checked, answer.matches))
    stale = any(old.seen and new is not old for old, new in zip(answer.matches, matches, strict=True))
    return replace(answer, matches=matches, message=f"{answer.message}; {STALE}" if stale else answer.message)
