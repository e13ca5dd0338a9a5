import socket

import cv2
import numpy as np
import pytest
import torch
from safetensors.numpy import save_file
from safetensors.torch import load_file
from scipy.linalg import sqrtm
from sklearn.preprocessing import normalize
from torchvision.models import vgg16
from torchvision.transforms.functional import normalize as standardise
from torchvision.transforms.functional import to_tensor

from rose_ros.demo import footage
from rose_ros.errors import RoseError
from rose_ros.features import weights
from rose_ros.features.paper.boxes import EdgeBoxes
from rose_ros.features.paper.front_end import PaperFrontEnd
from rose_ros.features.paper.vgg import Vgg, max_pool, resize
from rose_ros.features.paper.whitening import Whitening
from rose_ros.records import Photo
from rose_ros.settings import Settings


@pytest.fixture(scope="module")
def front_end():
    """Loaded with every connection refused, once the weights are in the cache."""
    weights.fetch(weights.VGG)
    attempts = []
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(socket, "getaddrinfo", lambda *address, **_: attempts.append(address) or [])
        loaded = PaperFrontEnd(Settings())
    assert not attempts
    return loaded


def test_the_region_nearest_to_a_query_is_on_the_object(front_end):
    frame = footage.place(next(footage.pan("launchpad", 1)), "cup", (380, 240, 180, 165))
    regions = front_end.describe([frame])[0]
    assert regions.rows.shape == (30, 512)
    np.testing.assert_allclose(np.linalg.norm(regions.rows, axis=1), 1, atol=1e-5)
    cup, cat = (front_end.query([Photo(footage.thing(name))]) for name in ("cup", "cat"))
    assert cup.parts.shape == (1, 512)
    likeness = regions.rows @ cup.parts[0]
    assert likeness.max() > 2 * (regions.rows @ cat.parts[0]).max()
    cells = likeness[regions.layout]
    y, x = (np.argwhere(cells == cells.max()).mean(axis=0) + 0.5) / cells.shape * (480, 640)
    assert 380 < x < 560 and 240 < y < 405


@pytest.mark.parametrize("shape", [(2, 640), (640, 9)])
@pytest.mark.parametrize("shades", [1, 256])
def test_a_sliver_of_a_frame_blank_or_not_gives_finite_rows(front_end, shape, shades):
    image = np.random.default_rng(0).integers(shades, size=(*shape, 3), dtype=np.uint8)
    regions = front_end.describe([image])[0]
    assert 0 <= regions.layout.min() <= regions.layout.max() < len(regions.rows)
    assert np.isfinite(regions.rows).all()


def test_what_is_transparent_in_a_query_has_no_effect(front_end):
    cup = footage.thing("cup")
    alpha = cv2.circle(np.zeros(cup.shape[:2], np.uint8), (210, 190), 150, 255, -1)
    other = np.where(alpha[..., None] > 0, cup, 255 - cup)
    first, second = (front_end.query([Photo(image, alpha)]).parts for image in (cup, other))
    np.testing.assert_array_equal(first, second)


def test_cells_equal_plain_torchvisions_in_float32():
    with torch.device("meta"):
        network = vgg16()
    network.load_state_dict(load_file(weights.fetch(weights.VGG)), strict=False, assign=True)
    image = resize(footage.thing("cat"), 128)
    with torch.inference_mode():
        pixels = standardise(to_tensor(image), [0.485, 0.456, 0.406], [0.229, 0.224, 0.225])
        expected = network.features[:30](pixels).permute(1, 2, 0).numpy()
    assert np.linalg.norm(Vgg(Settings()).cells(image) - expected) < 0.02 * np.linalg.norm(expected)


def test_other_weights_in_vggs_place_are_refused(tmp_path):
    save_file({"other": np.zeros(1)}, tmp_path / "vgg16.tv_in1k.safetensors")
    with pytest.raises(RoseError, match="is not the release of"):
        Vgg(Settings(weights=str(tmp_path)))


def test_a_box_pools_its_own_cells_and_a_tiny_one_still_gets_a_cell():
    cells = np.arange(32, dtype=np.float32).reshape(4, 8, 1)
    boxes = np.array([[0, 0, 0.5, 0.5], [0.25, 0.5, 0.26, 0.51], [0.99, 0.99, 1, 1]], np.float32)
    assert max_pool(cells, boxes)[:, 0].tolist() == [11, 18, 31]


def test_whitening_undoes_the_regularised_covariance_after_save_and_load(tmp_path):
    rng = np.random.default_rng(0)
    pooled = np.abs(rng.normal(size=(500, 12)) @ rng.normal(size=(12, 12))).astype(np.float32)
    Whitening.fit(pooled).save(tmp_path / "w.npz")
    rows = Whitening.load(tmp_path / "w.npz")(pooled)
    centred = normalize(pooled) - normalize(pooled).mean(axis=0)
    covariance = np.cov(centred.T)
    covariance += np.median(np.linalg.eigvalsh(covariance)) * np.eye(12)
    expected = normalize(centred @ np.linalg.inv(sqrtm(covariance)))
    np.testing.assert_allclose(rows @ rows.T, expected @ expected.T, atol=0.01)


def test_edge_boxes_are_300_in_a_busy_frame():
    boxes = EdgeBoxes().propose(next(footage.pan("garage", 1)))
    assert boxes.shape == (300, 4)
    assert boxes.min() >= 0 and boxes.max() <= 1 and (boxes[:, 2:] > boxes[:, :2]).all()


def test_the_first_edge_box_encloses_a_lone_shape():
    image = cv2.rectangle(np.full((480, 640, 3), 200, np.uint8), (320, 120), (480, 360), (200, 0, 0), -1)
    np.testing.assert_allclose(EdgeBoxes().propose(image)[0], [0.5, 0.25, 0.75, 0.75], atol=0.03)


def test_a_structured_edge_model_replaces_the_gradients(tmp_path):
    """A forest of one leaf that marks no pixel: any box but the whole frame would come from gradients."""
    path = tmp_path / "forest.yml"
    path.write_text(
        "%YAML:1.0\n"
        "options: {stride: 2, shrinkNumber: 2, patchSize: 32, patchInnerSize: 16, numberOfGradientOrientations: 4,\n"
        "   gradientSmoothingRadius: 0, regFeatureSmoothingRadius: 2, ssFeatureSmoothingRadius: 8,\n"
        "   gradientNormalizationRadius: 4, selfsimilarityGridSize: 5, numberOfTrees: 1, numberOfTreesToEvaluate: 1}\n"
        "childs: [[0]]\nfeatureIds: [[0]]\nthresholds: [[0.]]\nedgeBoundaries: [[0, 0]]\nedgeBins: [[0]]\n"
    )
    assert EdgeBoxes(str(path)).propose(footage.scene("garage")).tolist() == [[0, 0, 1, 1]]


@pytest.mark.parametrize("text", [None, "", "not a model", "%YAML:1.0\ncamera_name: front\n"])
def test_a_missing_or_wrong_edge_model_is_refused_by_name(tmp_path, text):
    path = tmp_path / "model.yml"
    if text is not None:
        path.write_text(text)
    with pytest.raises(RoseError, match=r"model\.yml"):
        EdgeBoxes(str(path))
