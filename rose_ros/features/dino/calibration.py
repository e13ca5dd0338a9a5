"""From measures to the odds that a spot shows the object. `benchmarks/calibrate.py` fits the weights."""

from dataclasses import dataclass

Weights = dict[str, float]  # log odds for a unit of each measure, and an `offset`


@dataclass(frozen=True)
class Calibration:
    spot: Weights  # from the atoms alone
    glance: Weights
    study: Weights
    worth_a_glance: float  # log odds from the atoms
    worth_a_study: float  # log odds after the glance


SHIPPED = Calibration(
    spot={"score": 7.75, "contrast": -1.79, "plainness": 30.81, "commonness": 8.69, "offset": -45.5},
    glance={
        "likeness": 13.67,
        "hue_pattern": 2.21,
        "variety": 6.88,
        "light_pattern": 1.81,
        "mutual": 8.06,
        "commonness": -19.56,
        "tint": -2.61,
        "colour": 11.16,
        "score": 0,
        "size": 0,
        "offset": -11.1,
    },
    study={
        "likeness": 12.54,
        "hue_pattern": 2.05,
        "size": -0.57,
        "commonness": -4.36,
        "mutual": 12.79,
        "colour": 18.88,
        "light_pattern": 1.81,
        "variety": 6.59,
        "plainness": 36.67,
        "parts": 2.47,
        "contrast": -3.24,
        "score": 3.5,
        "tint": -1.64,
        "offset": -68,
    },
    worth_a_glance=-5.3,
    worth_a_study=-3.3,
)


def weigh(weights: Weights, measures: dict[str, float]) -> float:
    return sum(weight * (1 if name == "offset" else measures[name]) for name, weight in weights.items())
