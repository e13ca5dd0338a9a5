"""Each of the paper's models against an independent oracle or a planted structure."""

import numpy as np
import pytest
import torch
from scipy.spatial.distance import cdist
from sklearn.decomposition import TruncatedSVD, sparse_encode
from sklearn.linear_model import MultiTaskLasso
from sklearn.preprocessing import normalize

from rose_ros.models.exhaustive import Exhaustive
from rose_ros.models.kmedoids import KMedoids
from rose_ros.models.ksparse_ae import KSparseAutoencoder
from rose_ros.models.l1_dictionary import L1Dictionary
from rose_ros.models.seeding import farthest_rows
from rose_ros.models.smrs import Smrs
from rose_ros.models.sparse_ae import SparseAutoencoder
from rose_ros.models.subspace import Subspace


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def unit(rows):
    return normalize(rows).astype(np.float32)


def pairs_of(atoms, count, rng):
    """Rows that each mix two atoms."""
    chosen = np.array([rng.choice(len(atoms), 2, replace=False) for _ in range(count)])
    return unit((rng.uniform(0.2, 1, size=(count, 2, 1)) * atoms[chosen]).sum(axis=1))


def test_exhaustive_error_is_the_distance_to_the_nearest_row(rng):
    rows, parts = unit(rng.normal(size=(50, 8))), unit(rng.normal(size=(6, 8)))
    errors = Exhaustive().errors([Exhaustive().learn(rows)], parts)
    np.testing.assert_allclose(errors[0], cdist(parts, rows).min(axis=1), atol=1e-6)


def test_subspace_error_equals_that_of_a_truncated_svd(rng):
    rows, parts = unit(rng.normal(size=(80, 12))), unit(rng.normal(size=(6, 12)))
    oracle = TruncatedSVD(5, algorithm="arpack", random_state=0).fit(rows)
    expected = np.linalg.norm(parts - oracle.inverse_transform(oracle.transform(parts)), axis=1)
    np.testing.assert_allclose(Subspace(5).errors([Subspace(5).learn(rows)], parts)[0], expected, atol=1e-4)


def test_subspace_keeps_neither_every_direction_nor_any_that_the_clip_lacks(rng):
    assert len(Subspace(99).learn(unit(rng.normal(size=(80, 12))))["basis"]) == 11
    assert len(Subspace(99).learn(unit(rng.normal(size=(80, 3)) @ rng.normal(size=(3, 12))))["basis"]) == 3


def test_kmedoids_keeps_the_most_central_row_of_each_planted_group(rng):
    groups = [unit(centre + 0.01 * rng.normal(size=(15, 16))) for centre in np.eye(16)[:6]]
    expected = {group[cdist(group, group, "cosine").sum(axis=1).argmin()].tobytes() for group in groups}
    assert {row.tobytes() for row in KMedoids(6).learn(np.concatenate(groups))["rows"]} == expected


def test_smrs_strengths_equal_those_of_scikit_learns_group_lasso(rng):
    rows, model = unit(rng.normal(size=(30, 10))), Smrs(penalty=0.4, rounds=2000)
    penalty = model.penalty * np.linalg.norm(rows @ rows.T, axis=1).max()
    # scikit-learn divides the squared error by the number of equations.
    oracle = MultiTaskLasso(penalty / 10, fit_intercept=False, tol=1e-10, max_iter=10**5)
    oracle.fit(rows.T.astype(float), rows.T.astype(float))
    np.testing.assert_allclose(model.strengths(rows), np.linalg.norm(oracle.coef_, axis=0), atol=5e-3)


def test_smrs_keeps_a_row_from_each_planted_direction(rng):
    directions = np.eye(16)[:4]
    rows = unit(np.repeat(directions, 10, axis=0) + 0.05 * rng.normal(size=(40, 16)))
    assert set(Smrs(12).learn(rows)["rows"].argmax(axis=1)) == {0, 1, 2, 3}


def test_l1_dictionary_recovers_planted_atoms_that_no_row_shows_alone(rng):
    planted = unit(rng.normal(size=(8, 32)))
    rows = pairs_of(planted, 300, rng)
    atoms = L1Dictionary(8, epochs=40).learn(rows)["atoms"]
    assert np.abs(planted @ atoms.T).max(axis=1).min() > 0.98


def test_l1_dictionary_at_its_defaults_lowers_the_papers_objective_and_takes_400_kb(rng):
    rows, model = pairs_of(unit(rng.normal(size=(100, 512))), 400, rng), L1Dictionary()

    def objective(atoms):
        codes = sparse_encode(rows, atoms, alpha=model.penalty)
        return 0.5 * np.square(rows - codes @ atoms).sum() + model.penalty * np.abs(codes).sum()

    atoms = model.learn(rows)["atoms"]
    assert atoms.nbytes == 400 * 1024
    assert objective(atoms) < 0.99 * objective(farthest_rows(rows, 200))


@pytest.mark.parametrize("model", [SparseAutoencoder(32, steps=300), KSparseAutoencoder(32, steps=300, k=6)])
def test_an_autoencoder_reconstructs_new_rows_of_the_planted_kind_only(model, rng):
    planted = unit(rng.normal(size=(6, 128)))
    clips = [model.learn(pairs_of(planted, 200, rng))]
    assert model.errors(clips, pairs_of(planted, 20, rng)).max() < 0.4
    assert model.errors(clips, unit(rng.normal(size=(20, 128)))).min() > 0.8


@pytest.mark.parametrize("model", [SparseAutoencoder(12), KSparseAutoencoder(12, k=3), KSparseAutoencoder(12, k=30)])
def test_numpy_activates_as_torch_did_in_training(model, rng):
    hidden = rng.normal(size=(9, 12)).astype(np.float32)
    np.testing.assert_array_equal(model.activate(hidden), model.activate_in_training(torch.from_numpy(hidden))[0])


def test_the_sparse_penalty_draws_mean_activations_to_rho(rng):
    rows = pairs_of(unit(rng.normal(size=(6, 32))), 100, rng)

    def distance_from_rho(model):
        arrays = model.learn(rows)
        return np.abs(model.activate(rows @ arrays["w1"].T + arrays["b1"]).mean(axis=0) - 0.05).mean()

    assert distance_from_rho(SparseAutoencoder(16)) < distance_from_rho(SparseAutoencoder(16, penalty=0)) / 2
