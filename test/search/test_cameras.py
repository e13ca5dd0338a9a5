"""Cameras without colour, or with motion blur. Colour counts only where both the photo and the footage have it."""

from dataclasses import replace

import numpy as np
import pytest

from rose_ros import Clip, Rose, Scope, Settings, pictures, pixels
from rose_ros.demo import cameras, footage
from rose_ros.features.dino import colour, monochrome
from rose_ros.features.dino.monochrome import grey
from rose_ros.features.dino.smear import smear
from rose_ros.features.protocol import Query
from rose_ros.index import segment
from rose_ros.memory import rows
from rose_ros.recording.keyframes import Shot
from rose_ros.records import SECOND, Photo, Viewpoint
from rose_ros.search.ranking import Ranker
from rose_ros.search.watch import Watcher

CUP = footage.thing("cup")[:, ::-1]


@pytest.fixture(scope="module")
def frames(pipeline, views):
    made = {"grey": grey(views["cup"].image), "infrared": cameras.infrared(views["cup"].image)}
    made |= {"grey garage": grey(views["garage"].image), "blue cup": views["cup"].image[..., ::-1].copy()}
    shots = [(pipeline.begin(), Shot(0, image, image, (1280, 960), Viewpoint, 0)) for image in made.values()]
    return views | dict(zip(made, pipeline.add(shots), strict=True))


@pytest.fixture(scope="module")
def recording(pipeline, frames):
    def make(*names):
        builder = pipeline.begin().builder
        for second, name in enumerate(names):
            builder.add(replace(frames[name].keyframe, stamp=second * SECOND), frames[name].windows)
        return builder.build(Clip(" then ".join(names), "/camera", 0, second * SECOND, second * SECOND))

    return make


@pytest.fixture(scope="module")
def rose(tmp_path_factory, pipeline, recording):
    with Rose(tmp_path_factory.mktemp("cameras")) as rose:
        rose.teach("cup", CUP)
        for names in ["grey"], ["infrared"], ["garage", "grey"], ["cup"], ["blue cup"], ["grey garage"], ["garage"]:
            rose.memory.put(recording(*names))
        yield rose


def seen(answer):
    for match in answer.matches:
        x, y, width, height = match.sighting.box
        assert not match.seen or (x < 940 < x + width and y < 645 < y + height)
    return {match.clip.id for match in answer.matches if match.seen}


def test_a_colour_photo_is_seen_without_colour_and_colour_still_counts_where_there_is_some(rose):
    assert seen(rose.search(name="cup")) == {"grey", "infrared", "garage then grey", "cup"}
    assert rose.search(footage.thing("cat")).verdict == "not_seen"


def test_a_grey_photo_is_seen_in_any_colour(rose):
    assert seen(rose.search(grey(CUP))) == {"grey", "infrared", "garage then grey", "cup", "blue cup"}


def test_a_watch_works_without_colour(rose, pipeline, frames):
    rose.watch("cup")
    watcher = Watcher(rose.memory, pipeline, Settings())
    watcher.refresh()
    assert [len(watcher.check(name, frames[name])) for name in ("grey garage", "grey", "infrared")] == [0, 1, 1]


def test_the_index_finds_a_grey_clip_among_many_in_colour_even_if_it_was_built_before(
    tmp_path, rose, pipeline, recording, monkeypatch
):
    monkeypatch.setattr(segment, "LISTS", 128)
    query = pipeline.front_end.prepare(Query.from_arrays(rose.memory.objects.get("cup")))
    others = [recording(name) for name in ("garage", "launchpad")]
    with Rose(tmp_path) as large:
        large.memory.adopt(pipeline.identity)
        with large.memory.database.write() as db:
            for n, one in enumerate([*others * 101, recording("infrared")]):
                rows.write(db, replace(one, clip=replace(one.clip, id=str(n)), keyframes=[]), 0)
        ranker, pack = Ranker(large.memory, pipeline.model), segment.pack_arrays
        with monkeypatch.context() as old:
            old.setattr(
                segment, "pack_arrays", lambda header: pack({k: header[k] for k in header if "colourless" not in k})
            )
            (tmp_path / "index").mkdir()
            assert ranker._shortlist._step(10**9, bool)
        ranker.maintain()
        estimates = ranker._shortlist.estimate(query, large.memory.catalogue()[0])
        (best,) = ranker.rank(query, Scope(), 1)
    assert (best.clip.id, estimates.argmin()) == ("202", 202) and estimates[202] == pytest.approx(best.error, abs=0.1)


@pytest.mark.parametrize("tint", [(1, 1, 1), (1.1, 0.75, 1), (0.5, 1, 0.5), (1, 0.85, 0.65)])
def test_one_tint_is_no_colour(tint):
    frame = cameras.infrared(footage.scene("garage"), tint)
    assert monochrome.is_picture(pictures.Picture(pictures.pack(frame)).whole)


def test_a_brown_scene_a_dim_one_and_one_small_coloured_thing_have_colour():
    garage = footage.scene("garage")
    spotted = footage.place(pixels.resize(grey(garage), 640, 480), "cup", (300, 200, 44, 44))
    assert not any(map(monochrome.is_picture, (footage.scene("sofa"), cameras.dim(garage), spotted)))


def test_only_a_dim_picture_is_brightened_and_a_lit_part_of_it_is_not_blown_out():
    garage = footage.scene("garage")
    part, dim = garage[100:200, 300:400], garage // 4
    assert colour.brightened(part // 4, dim).mean() == pytest.approx(part.mean(), rel=0.2)
    assert colour.brightened(part, garage) is part and colour.brightened(part, dim).mean() < 1.5 * part.mean()


def test_colour_counts_if_any_view_has_it(rose, pipeline):
    known = Query.from_arrays(rose.memory.objects.get("cup"))
    joined = pipeline.front_end.join(known, pipeline.front_end.query([Photo(grey(CUP[::-1]))]))
    assert pipeline.front_end.verifier(joined).detectors.colourless.only


@pytest.mark.parametrize("turns", [0, 1])
def test_motion_blur_is_told_from_a_sharp_view_and_from_a_soft_one(turns):
    sharp = pixels.cut(footage.scene("garage"), (300, 150, 160, 160))
    soft = pixels.resize(pixels.resize(sharp, 40, 40), 160, 160)
    assert [round(smear(np.rot90(one, turns))) for one in (sharp, soft, cameras.blurred(sharp))] == [0, 0, 1]
