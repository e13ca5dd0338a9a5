"""Fits rose_ros/features/dino/background.npz: what ordinary photos teach about regions.

usage: python benchmarks/fit_background.py FOLDER_OF_PHOTOS [FIRST]

The photos from number FIRST on, in the order of their names, should show man-made things. The shipped file is from the
1,000 photos of github.com/EliSchwartz/imagenet-sample-images, one of each ImageNet class, with FIRST at 398. Use no
frames of a benchmark.
"""

import sys

import numpy as np
from sklearn.linear_model import LogisticRegression

from rose_ros import Photo, Settings, pixels
from rose_ros.features.dino import background
from rose_ros.features.dino.front_end import DinoFrontEnd
from rose_ros.features.dino.subject import find_subject
from rose_ros.models.dictionary import Dictionary
from rose_ros.recording.zoom import best_windows
from rose_ros.sources.finding import find_sources
from rose_ros.sources.photos import load_photo

SIZE = 640, 480
WINDOWS = 8  # of each photo, for about as many zoomed regions as whole ones
SAMPLE = 4_000  # regions
PASTED, WIDTHS = 10, (22, 100)  # objects on each collage, and their size in px


def regions(front_end, image):
    (whole,) = front_end.describe([image])
    offers = best_windows(image, np.ones(whole.layout.shape, np.float32))
    zoomed = front_end.zoom(image, [next(offers)[1] for _ in range(WINDOWS)])
    return np.concatenate([window.rows for window in (whole, *zoomed)])


def stands_alone(subject):
    mask = subject.mask
    return mask.mean() < 0.65 and max(mask[[0, -1]].mean(), mask[:, [0, -1]].mean()) < 0.15


def collage(photo, subjects, rng):
    """The photo with small cut-outs pasted on it, and their mask."""
    image, mask = pixels.resize(photo, *SIZE).astype(np.float32), np.zeros(SIZE[::-1], np.float32)
    for subject in (subjects[n] for n in rng.integers(len(subjects), size=PASTED)):
        scale = np.exp(rng.uniform(*np.log(WIDTHS))) / subject.mask.size**0.5
        size = [max(4, int(side * scale)) for side in pixels.size_of(subject.mask)]
        box = (*rng.integers(np.subtract(SIZE, size)), *size)
        alpha = pixels.resize_mask(subject.mask > 0.6, *size)
        relit = pixels.resize(np.ascontiguousarray(subject.image), *size) * (image.mean() / 120) ** 0.6
        pixels.cut(image, box)[:] += alpha[..., None] * (relit - pixels.cut(image, box))
        np.maximum(pixels.cut(mask, box), alpha, out=pixels.cut(mask, box))
    return image.clip(0, 255).astype(np.uint8), mask


def fit_objectness(front_end, photos, rng):
    subjects = [one for photo in photos if stands_alone(one := find_subject(front_end.backbone, Photo(photo)))]
    rows, shares = [], []
    for photo in photos:
        image, mask = collage(photo, subjects, rng)
        (whole,) = front_end.describe([image])
        rows.append(whole.rows)
        shares.append(whole.means(mask))
    rows, shares = np.concatenate(rows), np.concatenate(shares)
    clear = (shares > 0.25) | (shares < 0.03)
    model = LogisticRegression(max_iter=500, class_weight="balanced").fit(rows[clear], shares[clear] > 0.25)
    return np.r_[model.coef_[0], model.intercept_].astype(np.float32)


def main(folder, first=0):
    front_end, rng = DinoFrontEnd(Settings()), np.random.default_rng(0)
    files = [file for source in find_sources(folder) for file in source.files]
    photos = [pixels.scale_down(load_photo(file).image, SIZE[0]) for file in files]
    rows = np.concatenate([regions(front_end, photo) for photo in photos])
    variances, axes = np.linalg.eigh(np.cov(rows.T))
    np.savez(
        background.SHIPPED,
        mean=rows.mean(axis=0),
        variances=variances.astype(np.float32),
        axes=axes.astype(np.float16),
        objectness=fit_objectness(front_end, photos[int(first) :], rng),
        **Dictionary.quantise(rng.permutation(rows)[:SAMPLE]),
    )
    print(f"{background.SHIPPED}: from {len(rows):,} regions of {len(photos):,} photos")


if __name__ == "__main__":
    main(*sys.argv[1:])
