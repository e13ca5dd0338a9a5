"""From measures to the odds that a spot shows the object. `benchmarks/calibrate.py` fits the weights."""

from dataclasses import dataclass, replace

Weights = dict[str, float]  # log odds for a unit of each measure, and an `offset`


@dataclass(frozen=True)
class Calibration:
    spot: Weights  # from the atoms alone
    glance: Weights
    study: Weights
    worth_a_glance: tuple[float, float]  # log odds from the atoms, without windows and with; whole frames tell less
    worth_a_study: float  # log odds after the glance


SHIPPED = Calibration(
    spot={"score": 7.86, "contrast": -1.34, "plainness": 32.18, "commonness": 15.88, "offset": -52.04, "unzoomed": 0.5},
    glance={
        "likeness": 10.84,
        "hue_pattern": 2.52,
        "variety": 6.74,
        "light_pattern": 2.25,
        "mutual": 9.61,
        "commonness": -10.79,
        "tint": -2.69,
        "colour": 8.64,
        "score": 2.82,
        "size": -0.18,
        "placed_colour": 5.92,
        "offset": -21.0,
        "unzoomed": 0.74,
        "smear": 1.1,
    },
    study={
        "likeness": 7.93,
        "hue_pattern": 2.1,
        "size": -0.4,
        "mutual": 13.55,
        "colour": 17.38,
        "light_pattern": 1.75,
        "variety": 7.8,
        "plainness": 40.48,
        "parts": 2.34,
        "contrast": -3.02,
        "score": 3.55,
        "tint": -2.24,
        "placed_likeness": 4.22,
        "placed_colour": 8.98,
        "pooled_likeness": -2.6,
        "pooled_colour": -9.31,
        "offset": -68.7,
        "unzoomed": 1.0,
        "smear": 1.1,
    },
    worth_a_glance=(-5.5, -4.0),
    worth_a_study=-2.0,
)

# Where the photo or the picture has no colour.
COLOURLESS = replace(
    SHIPPED,
    spot={"score": 6.69, "contrast": -1.6, "plainness": 24.64, "commonness": 4.36, "offset": -34.87},
    glance={
        "own_score": 2.24,
        "own_contrast": -1.92,
        "own_parts": 1.66,
        "uniformity": 3.11,
        "symmetry": -9.44,
        "mutual": 1.43,
        "whitened_mutual": 7.67,
        "placed_likeness": 2.38,
        "placed_light": 1.2,
        "light_error": -6.73,
        "attention": 0.87,
        "offset": 1.11,
    },
    study={
        "own_score": 1.04,
        "own_contrast": -1.14,
        "own_parts": 1.74,
        "uniformity": 5.19,
        "symmetry": -28.65,
        "mutual": 5.54,
        "whitened_mutual": 5.72,
        "placed_likeness": 6.81,
        "placed_light": 1.41,
        "light_error": -5.64,
        "attention": 0.4,
        "offset": 15.34,
        "grey_photo": -0.6,
    },
)


def weigh(weights: Weights, measures: dict[str, float]) -> float:
    return sum(weight * (1 if name == "offset" else measures[name]) for name, weight in weights.items())
