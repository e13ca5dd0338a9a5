"""The last sighting, by appearance alone: for footage without positions, and for an object that has moved."""

from dataclasses import replace

from rose_ros.memory.scope import window
from rose_ros.search.candidate import Candidate
from rose_ros.search.evidence import Evidence

CLIPS = 200
NEAR_ERROR = 0.1  # only clips whose error is within this of a confirmed clip's are checked


def find_latest(evidence: Evidence, budget: int) -> bool:
    """Goes back from the newest keyframes to the last sighting. False if the verifier has spent `budget` first."""
    seen = evidence.seen()
    newest = max(_last_seen(evidence, one) for one in seen)
    later = replace(evidence.scope, since=min(newest, window(evidence.scope)[1]))
    recent = evidence.ranker.newest(evidence.query, later, CLIPS, max(one.error for one in seen) + NEAR_ERROR)
    for ranked in recent:
        if ranked.clip.held_until <= newest:
            return True
        one = evidence.examine(ranked)
        evidence.verification.follow(one.leads, budget)
        if evidence.sightings(one):
            _follow_later_keyframes(evidence, one, budget)
            newest = max(newest, _last_seen(evidence, one))
        if evidence.verifier.spent >= budget:
            return False
    return len(recent) < CLIPS


def _last_seen(evidence: Evidence, one: Candidate) -> int:
    return one.keyframes[evidence.best(one, latest=True).spot.keyframe][1]


def _follow_later_keyframes(evidence: Evidence, one: Candidate, budget: int) -> None:
    verification, verifier = evidence.verification, evidence.verifier
    later = [n for n in one.keyframes if n > evidence.best(one, latest=True).spot.keyframe]
    verification.add(one, one.spots(verifier.detectors, [[n] for n in later], verifier.least_score))
    for keyframe in reversed(later):
        own = (lead for lead in one.leads if lead.spot.keyframe == keyframe)
        leads = sorted(own, key=lambda lead: -lead.spot.score)[:1]
        verification.follow(leads, budget, enough=lambda lead: False)
        if verification.judge(leads).seen:
            return
