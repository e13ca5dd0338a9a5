"""The paper's features: Edge Boxes, VGG-16, PCA-whitening and k-means."""

from collections.abc import Sequence

import numpy as np

from rose_ros.errors import needs
from rose_ros.features.paper.boxes import EdgeBoxes
from rose_ros.features.paper.vgg import MEAN, Vgg, max_pool, resize
from rose_ros.features.paper.whitening import SHIPPED, Whitening
from rose_ros.features.protocol import Query, Regions
from rose_ros.features.weights import digest
from rose_ros.pixels import cut, frame_box
from rose_ros.records import Area, Floats, Image, Labels, Photo
from rose_ros.settings import Settings
from rose_ros.vectors import unit

FRAME_SIDE = 512  # px
QUERY_SIDES = (96, 128, 160, 192, 224)  # px, of a square of the same area; as objects appear at FRAME_SIDE
MAX_ASPECT = 4  # a thinner query is made smaller, not ever longer
CLUSTERS = 30
GRID = (24, 32)  # rows and columns on which boxes are kept


class Proposals:
    """A frame's boxes and their pooled activations, before whitening."""

    def __init__(self, settings: Settings) -> None:
        self.boxes = EdgeBoxes(settings.edge_model)
        self.vgg = Vgg(settings)

    def __call__(self, image: Image) -> tuple[Floats, Floats]:
        """-> (n, 512) and (n, 4)."""
        boxes = self.boxes.propose(image)
        return max_pool(self.vgg.cells(resize(image, FRAME_SIDE)), boxes), boxes


class PaperFrontEnd:
    def __init__(self, settings: Settings) -> None:
        self._proposals = Proposals(settings)
        self._whiten = Whitening.load()
        # The edge model is left out: it picks boxes, but does not change how a box or a query is described.
        self.fingerprint = f"vgg16/{self._proposals.vgg.digest}/{FRAME_SIDE}/{digest(SHIPPED)}"

    def describe(self, images: Sequence[Image]) -> list[Regions]:
        return [cluster(self._whiten(pooled), boxes) for pooled, boxes in map(self._proposals, images)]

    def objectness(self, whole: Regions) -> Floats:
        return np.zeros(len(whole.rows), np.float32)

    def zoom(self, image: Image, areas: Sequence[Area]) -> list[Regions]:
        return []

    def join(self, known: Query, new: Query) -> Query:
        return Query(unit(known.parts + new.parts), new.weights)

    def prepare(self, query: Query) -> Query:
        return query

    def verifier(self, query: Query) -> None:
        return None

    def query(self, views: Sequence[Photo]) -> Query:
        """One vector: the mean over views and sizes."""
        pooled = []
        for image in map(_cut_out, views):
            aspect = min(max(image.shape[:2]) / min(image.shape[:2]), MAX_ASPECT)
            for side in QUERY_SIDES:
                pooled.append(self._proposals.vgg.cells(resize(image, side * aspect**0.5)).max(axis=(0, 1)))
        return Query(unit(self._whiten(np.stack(pooled)).mean(axis=0, keepdims=True)), np.ones(1, np.float32))


def cluster(rows: Floats, boxes: Floats) -> Regions:
    """(n, d) and (n, 4) -> up to CLUSTERS k-means centroids, each with the box of the row nearest to it."""
    with needs("paper"):
        from sklearn.cluster import KMeans

    distinct = len({row.tobytes() for row in rows})
    centroids = unit(KMeans(min(CLUSTERS, distinct), n_init=1, random_state=0).fit(rows).cluster_centers_)
    return Regions(centroids, paint(boxes[(centroids @ rows.T).argmax(axis=1)]))


def paint(boxes: Floats) -> Labels:
    """(n, 4) -> a grid of the smallest box over each cell; of the largest box, where there is none."""
    order = np.argsort(-np.prod(boxes[:, 2:] - boxes[:, :2], axis=1), kind="stable")
    layout = np.full(GRID, order[0])
    for index in order:
        cut(layout, frame_box(tuple(boxes[index].tolist()), GRID[::-1]))[:] = index
    return layout


def _cut_out(photo: Photo) -> Image:
    """What is transparent takes the colour that the network reads as zero."""
    if photo.alpha is None:
        return photo.image
    return np.where(photo.alpha[..., None] > photo.alpha.max() // 2, photo.image, MEAN.astype(np.uint8))
