"""From a search's evidence to the matches and places of its answer."""

import math
from dataclasses import replace

from rose_ros.geometry.goals import stand_off
from rose_ros.limits import MAX_PICTURES
from rose_ros.records import Answer, Match, Place, Scope
from rose_ros.search.candidate import Candidate
from rose_ros.search.evidence import Evidence
from rose_ros.search.places import Site

ERROR_WEIGHT = 30  # log odds for a unit of error, in the order of the matches
PATH_CLIPS = 20  # the newest around a place, whose poses say where the floor is free


def write_answer(evidence: Evidence, answer: Answer, top_k: int, latest: bool, standoff: float) -> Answer:
    places = {site: _place(evidence, site, standoff) for site in evidence.sites}
    leads = {one: evidence.best(one, latest) for one in evidence.candidates.values() if one.leads}
    sites = {one: evidence.site_of(lead) for one, lead in leads.items()}

    def merit(one: Candidate) -> tuple[float, ...]:
        judgement, lead, site = evidence.verification.judge(one.leads), leads[one], sites[one]
        newest = one.keyframes[lead.spot.keyframe][1] if latest and judgement.seen else 0
        odds = math.log(max(judgement.confidence, 1e-12) / max(1 - judgement.confidence, 1e-12))
        stays = not site or site.gone_since is None
        return judgement.seen, newest, stays, odds - ERROR_WEIGHT * one.error

    def match(rank: int, one: Candidate) -> Match:
        judgement, lead = evidence.verification.judge(one.leads), leads[one]
        picture = evidence.verification.picture(one, lead.spot.keyframe) if rank < MAX_PICTURES else None
        sighting = one.sighting(lead.spot.keyframe, lead.look.area, picture, sharp=judgement.seen)
        if site := sites[one]:
            sighting = replace(sighting, position=places[site].position, goal=places[site].goal)
        checked = any(each.look.steps for each in one.leads)
        return Match(one.clip, one.error, judgement.confidence, judgement.seen, checked, sighting)

    matches = [match(*ranked) for ranked in enumerate(sorted(leads, key=merit, reverse=True)[:top_k])]
    ordered = sorted(places.values(), key=lambda place: (place.gone_since is not None, -place.last_seen))
    gone = sum(place.gone_since is not None for place in ordered)
    note = "" if not gone else "; it has since gone from " + ("there" if gone == len(ordered) else "some of its places")
    return replace(answer, message=answer.message + note, matches=matches, places=ordered)


def _place(evidence: Evidence, site: Site, standoff: float) -> Place:
    memory, body = evidence.ranker.memory, site.body
    near = body.around(standoff + body.radius + 1)
    robot = evidence.leads[site.views[0]][0].clip.robot
    numbers = memory.around(Scope(robot=robot), near, None, PATH_CLIPS, newest_first=True)
    path = [keyframe.viewpoint for number in numbers for keyframe in memory.keyframes_of(number)]
    for one in {evidence.leads[view][0] for view in site.views}:
        path += [keyframe.viewpoint for keyframe, _ in one.keyframes.values()]
    return Place(body.position, *evidence.span(site), stand_off(body, site.views, path, standoff), site.gone_since)
