"""The default front end: DINOv2-S tokens with colour, grouped into regions."""

from collections.abc import Sequence

import numpy as np

from rose_ros import pixels
from rose_ros.features.dino import colour, templates
from rose_ros.features.dino.backbone import Backbone
from rose_ros.features.dino.crops import Crop, describe_crop
from rose_ros.features.dino.subject import GREY, Subject, find_subject
from rose_ros.features.dino.tiling import tile
from rose_ros.features.protocol import Query, Regions
from rose_ros.records import Floats, Image, Photo
from rose_ros.settings import Settings
from rose_ros.vectors import kmeans, unit

VERSION = 1  # raise it with any change that makes stored regions or taught objects differ from new ones
REGIONS = 100  # a frame
PARTS = 12  # a query
TEMPLATE_PATCHES = 196
DISTANT_SIDE = 80  # px: an object as a stored picture usually shows it

Masked = tuple[Crop, Floats]  # with a (rows, columns) mask of the object


class DinoFrontEnd:
    def __init__(self, settings: Settings) -> None:
        self.backbone = Backbone(settings)
        self.fingerprint = f"dinov2-s/{self.backbone.digest}/{VERSION}"

    def describe(self, images: Sequence[Image]) -> list[Regions]:
        tiled = [tile(self.backbone, image) for image in images]
        described = []
        outputs = self.backbone.run([patches for patches, _ in tiled])
        for image, (patches, cells), tokens in zip(images, tiled, outputs, strict=True):
            rows = colour.with_colour(unit(tokens.patches), colour.samples(patches.pixels) - colour.cast(image))
            centres, labels = kmeans(rows, REGIONS, steps=2)
            described.append(Regions(centres, labels[cells]))
        return described

    def query(self, views: Sequence[Photo]) -> Query:
        close: list[Masked] = []
        others: list[Masked] = []
        for view in views:
            subject = find_subject(self.backbone, view)
            mirrored = Subject(subject.image[:, ::-1], subject.mask[:, ::-1])
            near = [self._masked(one, TEMPLATE_PATCHES) for one in (subject, _blurred(subject), mirrored)]
            close += near
            # In a frame the object spans a few patches, among other things, and may be lying on its side.
            turned = [Subject(np.rot90(subject.image, turns), np.rot90(subject.mask, turns)) for turns in (1, 3)]
            others += [
                *near[:2],
                self._masked(_surrounded(subject), 81),
                *(self._masked(one, 36) for one in (subject, *turned)),
            ]
        parts, weights = group_parts([(crop.rows(), mask) for crop, mask in others])
        return Query(parts, weights, templates.to_arrays([templates.Template.of(*one) for one in close]))

    def _masked(self, subject: Subject, count: int) -> Masked:
        crop = describe_crop(self.backbone, subject.image, count)
        return crop, pixels.resize_mask(subject.mask, *crop.shape[::-1])


def group_parts(crops: Sequence[tuple[Floats, Floats]]) -> tuple[Floats, Floats]:
    """Each crop's rows and mask -> (p, d) parts and (p,) weights. Each crop counts alike."""
    shown = [mask.ravel() > 0.05 * mask.max() for _, mask in crops]
    rows = np.concatenate([rows[keep] for (rows, _), keep in zip(crops, shown, strict=True)])
    weights = np.concatenate([mask.ravel()[keep] / mask.sum() for (_, mask), keep in zip(crops, shown, strict=True)])
    parts, labels = kmeans(rows, PARTS, steps=3, weights=weights)
    return parts, (np.bincount(labels, weights) / weights.sum()).astype(np.float32)


def _blurred(subject: Subject) -> Subject:
    width, height = pixels.size_of(subject.image)
    scale = min(1, DISTANT_SIDE / (width * height) ** 0.5)
    small = pixels.resize(subject.image, max(1, round(width * scale)), max(1, round(height * scale)))
    return Subject(pixels.unpack(pixels.pack(small, quality=40)), subject.mask)


def _surrounded(subject: Subject) -> Subject:
    """The subject in the middle of a grey field, at under half its width."""
    small = pixels.scale_down(subject.image, DISTANT_SIDE)
    border = round(0.6 * max(small.shape))
    mask = np.pad(pixels.resize_mask(subject.mask, *pixels.size_of(small)), border)
    field = np.full((*mask.shape, 3), GREY)
    field[border:-border, border:-border] = small
    return Subject(field, mask)
