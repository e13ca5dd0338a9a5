import numpy as np
import pytest
from sklearn.linear_model import orthogonal_mp
from sklearn.preprocessing import normalize

from rose_ros.models.omp import omp_errors


def unit_rows(rng, count, width=24):
    return normalize(rng.normal(size=(count, width)) + 0.5).astype(np.float32)


@pytest.mark.parametrize("z", [1, 2, 3, 5])
def test_errors_equal_scikit_learns_for_dictionaries_of_different_sizes(z):
    rng = np.random.default_rng(z)
    dictionaries = [unit_rows(rng, count) for count in rng.integers(6, 60, size=19)]
    parts = unit_rows(rng, 7)
    expected = [
        np.linalg.norm(parts.T - atoms.T @ orthogonal_mp(atoms.T, parts.T, n_nonzero_coefs=z), axis=0)
        for atoms in dictionaries
    ]
    np.testing.assert_allclose(omp_errors(dictionaries, parts, z), expected, atol=1e-5)


@pytest.mark.parametrize("copies", [1, 3])
def test_a_lone_or_repeated_atom_explains_only_its_own_direction(copies):
    rng = np.random.default_rng(0)
    atom, parts = unit_rows(rng, 1), unit_rows(rng, 5)
    errors = omp_errors([np.repeat(atom, copies, axis=0)], parts, 3)
    np.testing.assert_allclose(errors, np.sqrt(1 - (atom @ parts.T) ** 2), atol=1e-5)


def test_an_atom_is_reconstructed_exactly_and_the_parts_are_left_alone():
    atoms = unit_rows(np.random.default_rng(0), 9)
    parts = atoms.copy()
    assert omp_errors([atoms], parts, 2).max() < 1e-5
    np.testing.assert_array_equal(parts, atoms)


def test_no_clips_give_no_errors():
    assert omp_errors([], np.eye(3, dtype=np.float32), 2).shape == (0, 3)
