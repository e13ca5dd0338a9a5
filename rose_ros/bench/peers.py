"""The default method beside what a user would assemble: DINOv2-S embeddings in FAISS."""

import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path

import faiss
import numpy as np

from rose_ros.api import Rose
from rose_ros.bench.corpus import Bench, Corpus, Row, cost_row, describe_split
from rose_ros.bench.split import columns
from rose_ros.cli.answers import answer_json
from rose_ros.errors import RoseError
from rose_ros.features.dino.backbone import PATCH, Backbone, grid_for
from rose_ros.features.paper.front_end import paint
from rose_ros.features.protocol import Query, Regions
from rose_ros.limits import MAX_TOP_K
from rose_ros.pixels import resize
from rose_ros.records import Floats, Image, Photo
from rose_ros.vectors import unit

INDEXES = {"float32": "Flat", "8 bits": "SQ8"}  # FAISS factory strings


@dataclass(frozen=True)
class Embeddings:
    """A front end that gives the class token of each tile."""

    backbone: Backbone
    grids: tuple[tuple[int, int], ...]  # tiles across, each overlapping the next by half, and patches a tile
    query_patches: int

    @property
    def fingerprint(self) -> str:
        return f"class token/{self.backbone.digest}/{self.grids}/{self.query_patches}"

    def describe(self, images: Sequence[Image]) -> list[Regions]:
        return [self._tiles(image) for image in images]

    def query(self, views: Sequence[Photo]) -> Query:
        mean = np.mean([self._embed(view.image, self.query_patches) for view in views], axis=0, keepdims=True)
        return Query(unit(mean), np.ones(1, np.float32))

    def _tiles(self, image: Image) -> Regions:
        rows, boxes = [], []
        for across, patches in self.grids:
            for y, x in product(range(across), repeat=2):
                boxes.append(np.array([x, y, x + 2, y + 2], np.float32) / (across + 1))
                left, top, right, bottom = np.rint(boxes[-1] * (image.shape[1::-1] * 2)).astype(int)
                rows.append(self._embed(image[top:bottom, left:right], patches))
        return Regions(np.stack(rows), paint(np.stack(boxes)))

    def _embed(self, image: Image, patches: int) -> Floats:
        rows, columns = grid_for(image, patches)
        return unit(self.backbone.run([self.backbone.patches(resize(image, columns * PATCH, rows * PATCH))])[0].summary)


def peers(bench: Bench) -> list[Row]:
    """docs/paper.md says how the pooling, the sizes and the tiling were chosen."""
    backbone = Backbone(bench.settings)
    front_ends = {
        "DINOv2-S frame": Embeddings(backbone, ((1, 768),), 256),
        "DINOv2-S tiles": Embeddings(backbone, ((1, 192), (5, 63)), 64),
    }
    table = []
    for name, front_end in front_ends.items():
        corpus = describe_split(bench, front_end, name)
        table += [_in_faiss(f"{name}, {precision}", corpus, factory) for precision, factory in INDEXES.items()]
    return table


def _in_faiss(name: str, corpus: Corpus, factory: str) -> Row:
    """Clips rank by their best cosine."""
    clips = [corpus.rows(clip) for clip in range(len(corpus.files))]
    rows, owners = np.concatenate(clips), np.repeat(np.arange(len(clips)), [len(clip) for clip in clips])
    index = faiss.index_factory(rows.shape[1], factory, faiss.METRIC_INNER_PRODUCT)
    index.train(rows)
    index.add(rows)
    rankings = (dict.fromkeys(owners[index.search(query.parts, len(rows))[1][0]].tolist()) for query in corpus.queries)
    size = faiss.serialize_index(index).nbytes
    return cost_row(name, corpus.split, corpus.mean_ap(rankings), size, corpus.keyframe_cpu)


def default(bench: Bench) -> list[Row]:
    """The product itself, in a memory of its own. Its bytes are the whole folder's, pictures included."""
    with tempfile.TemporaryDirectory(dir=bench.folder) as folder:
        with Rose.open(replace(bench.settings, memory=folder, budget_mb=1e9, min_free_mb=0)) as rose:
            rose.pipeline  # noqa: B018 (loading the network is not timed)
            start = time.process_time()
            with bench.progress("default: keyframes") as update:
                report = rose.index(bench.split.clips, progress=update)
            seconds = time.process_time() - start
            if report.problems or not report.keyframes:
                raise RoseError("; ".join(report.problems or report.notes))
            top_k = min(report.clips, MAX_TOP_K)
            results = [
                answer_json(one.name, rose.search(() if one.text else one.photo, text=one.text, top_k=top_k))
                for one in bench.each("default: queries", bench.split.questions)
            ]
        size = sum(file.stat().st_size for file in Path(folder).rglob("*") if file.is_file())
    figures = columns(bench.split, results)
    return [cost_row("default", bench.split, figures["mAP"], size, seconds / report.keyframes) | figures]
