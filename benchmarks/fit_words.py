"""Fits rose_ros/features/words/space.npz: the map from stored regions to SigLIP's embeddings.

usage: python benchmarks/fit_words.py FOLDER_OF_PHOTOS

SigLIP sees each photo, and one part of it enlarged, and pools its patches within each region that the recorder would
store. A ridge regression predicts those embeddings from the regions, and a small network what that leaves. It takes
about a second a photo, and needs torch. Use no frames of a benchmark; docs/words.md names the shipped file's photos.
"""

import sys
from pathlib import Path

import cv2
import numpy as np
import torch

from rose_ros import Settings, pixels
from rose_ros.features.dino.backbone import grid_for
from rose_ros.features.dino.front_end import DinoFrontEnd
from rose_ros.features.words import space
from rose_ros.features.words.siglip import GRID, Siglip
from rose_ros.features.words.text import COLOURS
from rose_ros.recording.zoom import best_windows
from rose_ros.records import WHOLE
from rose_ros.sources.finding import find_sources
from rose_ros.sources.photos import load_photo

FINE = 96, 96  # the grid on which regions and crops are laid over each other
PART, WINDOWS = 0.42, 3  # the enlarged part's share of the photo's width, and the zoomed windows in it
RIDGE = 0.3  # in units of the regions' mean variance
HIDDEN, AXES, EPOCHS, BATCH = 768, 256, 16, 256  # the network predicts only the embeddings' principal axes
GAIN, NOISE = 30, 0.35  # brings values to about 1; in those units, about what storing an atom adds
COLOURED = ("mug", "box", "chair", "bag", "bottle", "ball", "shirt", "book")


def masks(window, area, shape):
    """The regions of a window that lie within `area`, and each one's mask on a grid over that."""
    labels, box = np.full(FINE, -1), pixels.frame_box(window.area, FINE)
    pixels.cut(labels, box)[:] = cv2.resize(
        window.layout.astype(np.uint8), box[2:], None, 0, 0, cv2.INTER_NEAREST_EXACT
    )
    part = pixels.cut(labels, pixels.frame_box(area, FINE))
    inside = [n for n in range(len(window.rows)) if (part == n).sum() > 0.7 * (labels == n).sum()]
    return [(window.rows[n], pixels.resize_mask(part == n, *shape[::-1])) for n in inside]


def pairs(front_end, siglip, image):
    """Regions, SigLIP's embeddings of them, and whether each is from a zoomed window."""
    (whole,) = front_end.describe([image])
    offers = best_windows(image, front_end.objectness(whole)[whole.layout] ** 0.5)
    best = [next(offers)[1] for _ in range(8)]
    part = pixels.box_area(pixels.frame_box(best[0], FINE, least=FINE[0] * PART), FINE)
    within = [area for area in best if pixels.overlap(area, part) > 0.6 * pixels.overlap(area, area)][:WINDOWS]
    distant, *zoomed = front_end.zoom(image, [WHOLE, *within])
    for area, windows in (WHOLE, [whole, distant]), (part, [whole, *zoomed]):
        crop = pixels.cut(image, pixels.frame_box(area, pixels.size_of(image)))
        shape = grid_for(crop, GRID**2)
        if found := [(*one, window.area != WHOLE) for window in windows for one in masks(window, area, shape)]:
            rows, regions, kinds = map(np.array, zip(*found, strict=True))
            yield rows, siglip.image(crop, regions), kinds


def fit_network(rows, residuals, embeddings):
    axes = np.linalg.eigh(np.cov(embeddings[::5].T))[1][:, -AXES:].T.astype(np.float32)
    inputs, targets = torch.tensor(rows * GAIN), torch.tensor(residuals @ axes.T * GAIN)
    torch.manual_seed(0)
    first, second = torch.nn.Linear(rows.shape[1], HIDDEN), torch.nn.Linear(HIDDEN, AXES, bias=False)
    network = torch.nn.Sequential(first, torch.nn.ReLU(), second)
    batches = [batch for _ in range(EPOCHS) for batch in torch.randperm(len(rows)).split(BATCH)]
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.1)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 2e-3, len(batches))
    for batch in batches:
        optimiser.zero_grad()
        (network(inputs[batch] + NOISE * torch.randn_like(inputs[batch])) - targets[batch]).square().mean().backward()
        optimiser.step()
        schedule.step()
    hidden, bias, output = (one.detach().numpy().T for one in (first.weight, first.bias, second.weight))
    return {"hidden": hidden * GAIN, "bias": bias, "output": output, "axes": axes / GAIN}


def fit(siglip, rows, embeddings, zoomed):
    mean, covariance = rows.mean(axis=0), np.cov(rows.T)
    identity = np.eye(len(mean))

    def ridge(targets):
        damped = covariance + RIDGE * covariance.diagonal().mean() * identity
        return np.linalg.solve(damped, (rows - mean).T @ targets / len(rows))

    lines = Path(__file__).with_name("everyday_things.txt").read_text().splitlines()
    things = [name for line in lines if not line.startswith("#") for name in line.split(",")]
    plain = np.mean([siglip.phrase(f"a {thing}") for thing in COLOURED], axis=0)
    linear, usual = ridge(embeddings).astype(np.float32), embeddings.mean(axis=0)
    fitted = space.Space(
        map=linear,
        usual=usual,
        **fit_network(rows - mean, embeddings - usual - (rows - mean) @ linear, embeddings),
        mean=mean,
        covariance=covariance,
        constant=np.linalg.solve(covariance + np.outer(mean, mean) + 1e-5 * identity, mean),
        zoomed=ridge(zoomed.astype(np.float32)),
        things=np.array([siglip.phrase(name) for name in things]),
        colours=np.mean([[siglip.phrase(f"a {hue} {thing}") for hue in COLOURS] for thing in COLOURED], 0) - plain,
    )
    np.savez(space.SHIPPED, **{name: array.astype(np.float16) for name, array in vars(fitted).items()})


def main(folder):
    front_end, siglip = DinoFrontEnd(Settings()), Siglip(Settings())
    files = [file for source in find_sources(folder) for file in source.files]
    found = [one for file in files for one in pairs(front_end, siglip, pixels.scale_down(load_photo(file).image, 640))]
    rows, embeddings, zoomed = map(np.concatenate, zip(*found, strict=True))
    fit(siglip, rows, embeddings, zoomed)
    print(f"{space.SHIPPED}: from {len(rows):,} regions of {len(files):,} photos")


if __name__ == "__main__":
    main(*sys.argv[1:])
