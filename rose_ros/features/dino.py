"""The default front end: DINOv2-S tokens with colour, grouped into regions."""

from collections.abc import Sequence

import numpy as np

from rose_ros.features import colour
from rose_ros.features.backbone import PATCH, Backbone
from rose_ros.features.protocol import Query, Regions
from rose_ros.pixels import resize
from rose_ros.records import Floats, Image, Photo
from rose_ros.settings import Settings
from rose_ros.vectors import cluster, unit


class DinoFrontEnd:
    def __init__(self, settings: Settings) -> None:
        self.backbone = Backbone(settings)
        self.fingerprint = f"dinov2-s/{self.backbone.digest}/0"

    def _tokens(self, image: Image, count: int) -> tuple[Floats, Floats, Floats]:
        aspect = min(max(image.shape[1] / image.shape[0], 1 / 8), 8)
        rows, columns = round((count / aspect) ** 0.5), round((count * aspect) ** 0.5)
        patches = self.backbone.patches(resize(image, columns * PATCH, rows * PATCH))
        tokens = self.backbone.run([patches])[0]
        y, x = np.divmod(np.arange(rows * columns), columns)
        boxes = (np.stack([x, y, x + 1, y + 1], axis=1) / [columns, rows, columns, rows]).astype(np.float32)
        return (
            unit(np.hstack([unit(tokens.patches), 0.7 * colour.histograms(patches.pixels)])),
            boxes,
            tokens.attention.mean(axis=0),
        )

    def describe(self, images: Sequence[Image]) -> list[Regions]:
        described = []
        for image in images:
            rows, boxes, _ = self._tokens(image, 588)
            centres, labels = cluster(rows, 100, steps=2)
            groups = [boxes[labels == n] for n in range(len(centres))]
            described.append(
                Regions(centres, np.array([[*g[:, :2].min(axis=0), *g[:, 2:].max(axis=0)] for g in groups]))
            )
        return described

    def query(self, views: Sequence[Photo]) -> Query:
        rows, boxes, weights = map(
            np.concatenate, zip(*(self._tokens(v.image, n) for v in views for n in (36, 100)), strict=True)
        )
        weights = np.sqrt(weights) * np.exp(-(((boxes[:, :2] + boxes[:, 2:] - 1) ** 2).sum(axis=1)) * 2)
        parts, labels = cluster(rows, 12, 3, weights)
        return Query(parts, (np.bincount(labels, weights) / weights.sum()).astype(np.float32))
