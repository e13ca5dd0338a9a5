import io
from dataclasses import replace
from itertools import count

import numpy as np
import PIL.Image
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from rose_ros import Clip, Near, Photo, Pose, Rose, RoseError, Scope
from rose_ros.demo import footage
from rose_ros.features.dino.backbone import Backbone
from rose_ros.records import SECOND, Viewpoint
from rose_ros.search import searcher
from rose_ros.search.candidate import Candidate
from rose_ros.search.searcher import Searcher

AHEAD = (-0.5, 0.5, -0.5, 0.5)  # an optical frame that looks along x


@pytest.fixture(scope="module")
def queries(pipeline):
    return {name: pipeline.front_end.query([Photo(footage.thing(name)[:, ::-1])]) for name in ("cup", "cat")}


@pytest.fixture
def robot(tmp_path, pipeline, views, queries):
    """Records named views a second apart, driving along x at 1 m/s from 0."""

    class Robot:
        memory = Rose(tmp_path / "memory").memory

        def record(self, start, *names, pictures=True, parked=0):
            builder = pipeline.begin().builder
            for second, name in enumerate(names, start):
                keyframe = views[name].keyframe
                where = Viewpoint(Pose("map", "run", (second, 0, 1), AHEAD))
                picture = keyframe.picture if pictures else b""
                keyframe = replace(keyframe, stamp=second * SECOND, viewpoint=where, picture=picture)
                builder.add(keyframe, views[name].windows)
            end = builder.keyframes[-1].stamp
            clip = Clip(str(start), "/camera", start * SECOND, end, end + parked * SECOND)
            self.memory.adopt(pipeline.identity)
            self.memory.put(builder.build(clip))

        def ask(self, name="cup", top_k=10, latest=False, min_confidence=0.6, **scope):
            scope = self.memory.resolve(Scope(**scope))
            return Searcher(self.memory, pipeline).search(
                queries[name], searcher.Request(scope, top_k, latest, min_confidence)
            )

    return Robot()


@pytest.fixture
def runs(monkeypatch):
    """Gets an item for each call of the network."""
    calls, run = [], Backbone.run
    monkeypatch.setattr(Backbone, "run", lambda *given: (calls.append(1), run(*given))[1])
    return calls


def test_a_match_says_when_and_where(robot):
    robot.record(0, "garage", "park")
    robot.record(10, "launchpad", "cup", "bricks")
    answer = robot.ask()
    assert answer.seen and [(match.clip.id, match.seen) for match in answer.matches] == [("10", True), ("0", False)]
    assert answer.searched == [(0, SECOND), (10 * SECOND, 12 * SECOND)]
    sighting = answer.matches[0].sighting
    x, y, width, height = sighting.box
    assert sighting.stamp == 11 * SECOND and sighting.pose.position == (11, 0, 1)
    assert (x + width / 2, y + height / 2) == pytest.approx((940, 645), abs=60) and 200 < width < 460
    assert sighting.goal.position == (11, 0, 0) and -0.25 < sighting.goal.orientation[2] < -0.08  # to the right
    assert PIL.Image.open(io.BytesIO(sighting.picture)).size == (640, 480)


def test_the_verdict_is_the_same_in_one_clip_among_many_and_in_most(robot):
    robot.record(0, "cup", "park")
    alone = robot.ask().matches[0].confidence
    assert alone > 0.9 and not robot.ask("cat").seen
    for start in range(10, 500, 10):
        robot.record(start, "garage", "launchpad")
    assert [match.confidence for match in robot.ask().matches if match.seen] == [alone]
    for start in range(500, 1500, 10):
        robot.record(start, "cup", "park")
    assert [(match.seen, match.confidence) for match in robot.ask(top_k=5).matches] == [(True, alone)] * 5
    assert not robot.ask("cat").seen


def test_a_match_without_a_second_look_says_so_and_is_not_seen(robot):
    for start in range(0, 400, 10):
        robot.record(start, "cup")
    matches = robot.ask(top_k=40).matches
    assert matches[0].checked and not matches[-1].checked and not matches[-1].seen
    assert all(match.seen == (match.confidence >= 0.6) <= match.checked and match.sighting for match in matches)


def test_a_search_ends_once_the_clips_that_were_asked_for_are_seen(robot, runs):
    for start in range(0, 60, 10):
        robot.record(start, "cup")
    few, cost = robot.ask(top_k=2), len(runs)
    assert few.message == "seen in 2 clips" and robot.ask().message == "seen in 6 clips" and cost < len(runs) - cost


def test_much_worse_clips_are_spared_only_once_the_object_is_seen(robot, monkeypatch):
    examined, spots = set(), Candidate.spots
    monkeypatch.setattr(Candidate, "spots", lambda one, *a, **k: (examined.add(one.clip.id), spots(one, *a, **k))[1])
    for start in range(0, 300, 10):
        robot.record(start, "garage" if start else "cup")
    assert robot.ask().seen and len(examined) < 30
    examined.clear()
    assert robot.ask("cat").verdict == "not_seen" and len(examined) == 30


def test_asking_again_looks_only_at_what_has_changed(robot, runs):
    robot.record(0, "cup", "park")
    with Rose(robot.memory.folder) as rose:
        rose.teach("cup", footage.thing("cup"))
        first = rose.search(name="cup")
        runs.clear()
        assert first.seen and rose.search(name="cup") == first and not runs
        robot.record(10, "far cup")
        assert rose.search(name="cup").message == "seen in 2 clips"
        recording = robot.memory.load("0")
        cup, park = recording.keyframes
        robot.memory.put(replace(recording, keyframes=[replace(cup, picture=park.picture), park]))
        assert [match.clip.id for match in rose.search(name="cup").matches if match.seen] == ["10"]


def test_a_forget_by_anyone_drops_the_looks_of_earlier_searches(robot, runs):
    robot.record(0, "cup")
    robot.record(10, "park")
    with Rose(robot.memory.folder) as rose:
        rose.teach("cup", footage.thing("cup"))
        rose.search(name="cup")
        robot.memory.forget(["10"])
        runs.clear()
        assert rose.search(name="cup").seen and runs


@settings(max_examples=8, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.tuples(st.sampled_from(["cup", "other cup", "garage", "park"]), st.integers(1, 25)), max_size=3))
def test_more_footage_never_hides_a_sighting(robot, added):
    robot.record(0, "bricks", "far cup")
    before, starts = robot.ask(), count(10, 10)
    for name, repeats in added:
        for _ in range(repeats):
            robot.record(next(starts), name)
    assert before.seen and robot.ask().seen
    assert robot.ask(until=5 * SECOND).matches[0].confidence == before.matches[0].confidence
    robot.memory.forget(everything=True)


def test_not_seen_needs_every_likely_place_to_have_been_looked_at(robot, monkeypatch):
    robot.record(0, "other cup")
    assert robot.ask(min_confidence=0.99).verdict == "not_seen"
    monkeypatch.setattr(searcher, "PHOTOS", replace(searcher.PHOTOS, first=0, further=0))
    answer = robot.ask(min_confidence=0.99)
    assert (answer.verdict, "more likely places" in answer.message) == ("unknown", True)


def test_clips_that_were_never_examined_make_the_verdict_unknown(robot, monkeypatch):
    monkeypatch.setattr(searcher, "PHOTOS", replace(searcher.PHOTOS, pools=(1, 2, 3)))
    for start in range(0, 30, 10):
        robot.record(start, "park")
    assert robot.ask().message.startswith("unknown: only the likeliest 2 of 3 clips")


def test_a_clip_that_is_forgotten_during_a_search_is_not_in_its_answer(robot, monkeypatch):
    robot.record(0, "cup")
    robot.record(10, "park")
    answer = searcher._Search.answer
    monkeypatch.setattr(searcher._Search, "answer", lambda *given: (answer(*given), robot.memory.forget(["0"]))[0])
    assert [match.clip.id for match in robot.ask().matches] == ["10"]


@pytest.mark.parametrize("name", ["launchpad", "garage", "park"])
def test_a_whole_frame_is_seen_whatever_its_noise(robot, views, name):
    robot.record(0, name)
    for seed in range(2):
        noise = np.random.default_rng(seed).integers(-1, 2, views[name].image.shape)
        assert Rose(robot.memory.folder).search((views[name].image + noise).clip(0, 255).astype(np.uint8)).seen


def test_min_confidence_moves_the_verdict_and_not_the_confidence(robot):
    robot.record(10, "far cup")
    lenient, strict = (robot.ask(min_confidence=bar).matches[0] for bar in (0.01, 1.0))
    assert lenient.confidence == pytest.approx(strict.confidence, abs=1e-3) and lenient.seen and not strict.seen


def test_latest_is_the_last_keyframe_with_the_object_not_the_best(robot):
    robot.record(0, "cup", "park")
    robot.record(10, "cup", "garage", "far cup", "park")
    robot.record(20, "garage", "launchpad")
    assert robot.ask().matches[0].sighting.stamp in (0, 10 * SECOND)
    latest = robot.ask(latest=True)
    assert [(match.sighting.stamp / SECOND, match.seen) for match in latest.matches[:2]] == [(12, True), (0, True)]
    assert latest.message == "seen in 2 clips"


def test_latest_is_found_among_more_sightings_than_are_ranked(robot):
    for start in range(0, 600, 10):
        robot.record(start, "cup")
    robot.record(600, "far cup")
    assert robot.ask(latest=True).matches[0].clip.id == "600"


@pytest.mark.parametrize(
    ("scope", "stamp"),
    [
        ({"since": 2 * SECOND}, 3),
        ({"near": Near(3, 0, 0.5)}, 3),
        ({"since": SECOND, "until": 2 * SECOND}, None),
        ({"near": Near(1, 0, 0.5)}, None),
        ({"near": Near(0, 0, 9, "odom")}, None),
        ({"camera": "/other"}, None),
    ],
)
def test_filters_hold_within_a_clip(robot, scope, stamp):
    robot.record(0, "cup", "garage", "park", "far cup")
    answer = robot.ask(**scope)
    assert (answer.matches[0].sighting.stamp / SECOND if answer.seen else None) == stamp


def test_what_stays_in_view_is_seen_until_now(robot):
    robot.record(0, "park", "cup", parked=3600)
    assert robot.ask(since=3000 * SECOND).matches[0].sighting.last_seen == 3601 * SECOND


def test_without_pictures_there_is_a_ranking_and_a_place_but_no_verdict(robot):
    robot.record(0, "garage", "park", pictures=False)
    robot.record(10, "bricks", "cup", pictures=False)
    answer = robot.ask()
    best = answer.matches[0]
    assert (best.sighting.stamp, best.sighting.picture, best.checked, answer.seen) == (11 * SECOND, b"", False, False)
    assert "no pictures" in answer.message and answer.verdict == "unknown"


@pytest.mark.parametrize(
    ("request_", "cause"),
    [
        ({}, "give an image"),
        ({"views": footage.thing("cup"), "name": "cup"}, "only one"),
        ({"views": [footage.thing("cup")] * 17}, "17 views"),
        ({"views": footage.thing("cup")[:1, :1]}, "1x1"),
        ({"views": footage.thing("cup")[..., 0]}, "uint8 RGB"),
        ({"views": np.full((99, 99, 3), (200, 30, 30), np.uint8)}, "blank"),
        ({"views": Photo(footage.thing("cat"), np.zeros((300, 340), np.uint8))}, "transparent"),
        ({"views": b"not a picture"}, "cannot read"),
        ({"views": footage.thing("cup"), "top_k": 10**9}, "top_k"),
        ({"views": footage.thing("cup"), "min_confidence": float("nan")}, "min_confidence"),
    ],
)
def test_a_bad_request_names_its_cause(tmp_path, request_, cause):
    with pytest.raises(RoseError, match=cause):
        Rose(tmp_path).search(**request_)


@pytest.mark.parametrize("shape", [(8, 8), (8, 3000), (3000, 8)])
def test_a_query_of_any_allowed_shape_gets_an_answer(robot, shape):
    robot.record(0, "garage")
    noise = np.random.default_rng(0).integers(0, 256, (*shape, 3), np.uint8)
    answer = Rose(robot.memory.folder).search(noise)
    assert not answer.seen and np.isfinite([answer.matches[0].error, answer.matches[0].confidence]).all()
