"""What every clip model must do."""

import numpy as np
import pytest

from rose_ros.memory import Memory
from rose_ros.models import make_model
from rose_ros.records import Clip, Identity, Keyframe, Recording
from rose_ros.settings import MODELS
from rose_ros.vectors import unit

WIDTH = 301


@pytest.fixture(params=[("default", "dictionary"), *(("paper", name) for name in MODELS)], ids="-".join)
def model(request):
    return make_model(*request.param)


def rows_near(seed, count, spread=0.2):
    """Unit rows around six directions, which depend on the seed alone."""
    rng = np.random.default_rng(seed)
    centres = rng.normal(size=(6, WIDTH))
    return unit((centres[np.arange(count) % 6] + spread * rng.normal(size=(count, WIDTH))).astype(np.float32))


def test_a_clip_reconstructs_its_own_things_best_also_after_save_and_load(model, tmp_path):
    learnt = [model.learn(rows_near(seed, 240)) for seed in (0, 1)]
    parts = np.concatenate([rows_near(seed, 6, spread=0) for seed in (0, 1)])
    errors = model.errors(learnt, parts)
    assert (errors.shape, errors.dtype) == ((2, 12), np.float32)
    assert errors.argmin(axis=0).tolist() == [0] * 6 + [1] * 6
    assert model.errors([], parts).shape == (0, 12)
    if (atoms := model.atoms(learnt[0])) is not None:
        np.testing.assert_allclose(np.linalg.norm(atoms, axis=1), 1, atol=1e-5)

    with Memory(tmp_path) as memory:
        memory.adopt(Identity("paper", "any", "test"))
        memory.put(Recording(Clip("one", "file", 0, 1, 1), [Keyframe(0, (64, 48))], learnt[0]))
    with Memory(tmp_path) as memory:
        np.testing.assert_allclose(model.errors([memory.load("one").arrays], parts), errors[:1], atol=1e-6)


def test_the_same_rows_give_the_same_arrays_and_are_left_alone(model):
    rows = rows_near(0, 210)
    first, second = model.learn(rows), model.learn(rows)
    np.testing.assert_equal(first, second)
    np.testing.assert_array_equal(rows, rows_near(0, 210))


@pytest.mark.parametrize("copies", [1, 250])
def test_a_clip_of_one_row_however_often_repeated_knows_that_row(model, copies):
    own, other = rows_near(0, 2)
    errors = model.errors([model.learn(np.tile(own, (copies, 1)))], np.stack([own, other]))[0]
    assert errors[0] < 0.5 < errors[1]
