"""The default front end: DINOv2-S tokens with colour, grouped into regions."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rose_ros import pictures, pixels
from rose_ros.errors import RoseError
from rose_ros.features.dino import background, colour, monochrome, rejections, templates
from rose_ros.features.dino.backbone import PATCH, Backbone, Patches, Tokens
from rose_ros.features.dino.crops import Crop, describe_crop
from rose_ros.features.dino.subject import GREY, Subject, find_subject
from rose_ros.features.dino.templates import VARIANTS, Template
from rose_ros.features.dino.tiling import tile
from rose_ros.features.dino.verifier import DinoVerifier
from rose_ros.features.protocol import WINDOW_CELLS, Colourless, Query, Regions, rejected_in
from rose_ros.limits import MAX_VIEWS
from rose_ros.records import Area, Floats, Image, Labels, Photo
from rose_ros.settings import Settings
from rose_ros.vectors import kmeans, unit

VERSION = 1  # raise it with any change that makes stored regions or taught objects differ from new ones
REGIONS, WINDOW_REGIONS = 100, 12  # of a whole frame, and of a zoomed window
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
            centres, labels = _group(patches, tokens, colour.cast(image), REGIONS)
            described.append(Regions(centres, labels[cells]))
        return described

    def objectness(self, whole: Regions) -> Floats:
        return background.objectness(whole.rows, not monochrome.in_rows(whole.rows))

    def zoom(self, image: Image, areas: Sequence[Area]) -> list[Regions]:
        side, cast = WINDOW_CELLS * PATCH, colour.cast(image)
        boxes = [pixels.frame_box(area, pixels.size_of(image)) for area in areas]
        inputs = [self.backbone.patches(pixels.resize(pixels.cut(image, box), side, side)) for box in boxes]
        described = []
        for area, patches, tokens in zip(areas, inputs, self.backbone.run(inputs), strict=True):
            centres, labels = _group(patches, tokens, cast, WINDOW_REGIONS)
            described.append(Regions(centres, labels.reshape(WINDOW_CELLS, WINDOW_CELLS), area))
        return described

    def query(self, views: Sequence[Photo]) -> Query:
        close: list[dict[str, Template]] = []
        others: list[Masked] = []
        for view in views:
            subject = find_subject(self.backbone, view)
            blurred, mirrored = _blurred(subject), Subject(subject.image[:, ::-1], subject.mask[:, ::-1])
            near = [self._masked(one, TEMPLATE_PATCHES) for one in (subject, blurred, mirrored)]
            close.append({name: Template.of(*one) for name, one in zip(VARIANTS, near, strict=True)})
            # In a frame the object spans a few patches, among other things, and may be lying on its side.
            others += [
                *near[:2],
                self._masked(_surrounded(subject), 81),
                *(self._masked(one, 36) for one in (subject, *_turned(subject))),
            ]
        parts, weights = group_parts([(crop.rows(), mask) for crop, mask in others])
        return Query(parts, weights, templates.to_arrays(close))

    def join(self, known: Query, new: Query) -> Query:
        before, given = (templates.from_arrays(query.templates) for query in (known, new))
        added = [view for view in given if not any(view["sharp"].is_same(old["sharp"]) for old in before)]
        if not added:
            return known
        if len(before + added) > MAX_VIEWS:
            raise RoseError(f"that makes {len(before + added)} views, and the most is {MAX_VIEWS}; replace them")
        shares = np.r_[known.weights * len(before), new.weights * len(added)]
        return Query(*_parts(np.vstack([known.parts, new.parts]), shares), templates.to_arrays(before + added))

    def prepare(self, query: Query) -> Query:
        if not (views := templates.from_arrays(query.templates)):
            return query
        only = None if all(view["sharp"].is_monochrome for view in views) else monochrome
        # Tokens and colour are each half of a cosine. If unknown colours agree, clips with and without rank alike.
        return replace(query, colourless=Colourless(colour.without_colour(query.parts), 0.5**0.5, 0.5, only))

    def verifier(self, query: Query) -> DinoVerifier:
        if rejected := rejected_in(query.templates):
            return rejections.RejectingVerifier(self.backbone, query, rejected.values())
        return DinoVerifier(self.backbone, query)

    def _masked(self, subject: Subject, count: int) -> Masked:
        crop = describe_crop(self.backbone, subject.image, count)
        return crop, pixels.resize_mask(subject.mask, *crop.shape[::-1])


def _group(patches: Patches, tokens: Tokens, cast: Floats, count: int) -> tuple[Floats, Labels]:
    return kmeans(colour.with_colour(unit(tokens.patches), colour.samples(patches.pixels) - cast), count, steps=2)


def group_parts(crops: Sequence[tuple[Floats, Floats]]) -> tuple[Floats, Floats]:
    """Each crop's rows and mask -> (p, d) parts and (p,) weights. Each crop counts alike."""
    shown = [mask.ravel() > 0.05 * mask.max() for _, mask in crops]
    rows = np.concatenate([rows[keep] for (rows, _), keep in zip(crops, shown, strict=True)])
    weights = np.concatenate([mask.ravel()[keep] / mask.sum() for (_, mask), keep in zip(crops, shown, strict=True)])
    return _parts(rows, weights)


def _parts(rows: Floats, weights: Floats) -> tuple[Floats, Floats]:
    parts, labels = kmeans(rows, PARTS, steps=3, weights=weights)
    return parts, (np.bincount(labels, weights) / weights.sum()).astype(np.float32)


def _blurred(subject: Subject) -> Subject:
    width, height = pixels.size_of(subject.image)
    scale = min(1, DISTANT_SIDE / (width * height) ** 0.5)
    small = pixels.resize(subject.image, max(1, round(width * scale)), max(1, round(height * scale)))
    return Subject(pictures.decode(pictures.encode(small, quality=40)), subject.mask)


def _turned(subject: Subject) -> list[Subject]:
    return [Subject(np.rot90(subject.image, turns), np.rot90(subject.mask, turns)) for turns in (1, 3)]


def _surrounded(subject: Subject) -> Subject:
    """The subject in the middle of a grey field, at under half its width."""
    small = pixels.scale_down(subject.image, DISTANT_SIDE)
    border = round(0.6 * max(small.shape))
    mask = np.pad(pixels.resize_mask(subject.mask, *pixels.size_of(small)), border)
    field = np.full((*mask.shape, 3), GREY)
    field[border:-border, border:-border] = small
    return Subject(field, mask)
