import numpy as np
import pytest
from sklearn.linear_model import orthogonal_mp

from rose_ros.models.dictionary import BLOCK, Dictionary
from rose_ros.vectors import unit


def around(centres, count, spread, rng):
    picks = centres[rng.integers(len(centres), size=count)]
    return unit((picks + spread * rng.normal(size=picks.shape) / picks.shape[1] ** 0.5).astype(np.float32))


def test_a_thing_seen_once_and_a_thing_always_in_view_both_get_atoms():
    rng = np.random.default_rng(0)
    once, always, never, *walls = unit(rng.normal(size=(33, 420)).astype(np.float32))
    rows = np.vstack([around(np.array(walls), 1400, 0.6, rng), around(always[None], 15, 0.05, rng), once])
    model = Dictionary(size=80)
    errors = model.errors([model.learn(rng.permutation(rows))], np.array([once, always, never]))[0]
    assert errors[:2].max() < 0.5 < 0.95 < errors[2]


def test_a_rare_large_value_survives_quantisation():
    rows = unit(np.random.default_rng(1).normal(size=(100, 420)).astype(np.float32))
    rows[:, -1], rows[0, -1] = 0, 1
    atoms = Dictionary().atoms(Dictionary().learn(unit(rows)))
    assert atoms[:, -1].max() == pytest.approx(0.707, abs=0.04)


@pytest.mark.parametrize("z", [1, 2])
def test_errors_are_scikit_learns_on_the_stored_atoms(z):
    rng, model = np.random.default_rng(2), Dictionary(z=z)
    clips = [model.learn(unit(rng.normal(size=(count, 61)).astype(np.float32))) for count in (5, 300)]
    parts = unit(rng.normal(size=(4, 61)).astype(np.float32))
    for errors, atoms in zip(model.errors(clips, parts), map(model.atoms, clips), strict=True):
        rebuilt = orthogonal_mp(atoms.T.astype(float), parts.T.astype(float), n_nonzero_coefs=z).T @ atoms
        np.testing.assert_allclose(errors, np.linalg.norm(parts - rebuilt, axis=1), atol=1e-4)


def test_a_long_clip_is_remembered_to_its_end():
    rng = np.random.default_rng(3)
    centres = unit(rng.normal(size=(3, 40, 64)).astype(np.float32))
    arrays = Dictionary().learn(np.vstack([around(some, BLOCK, 0.2, rng) for some in centres]))
    assert Dictionary().errors([arrays], centres.reshape(-1, 64)).max() < 0.5
