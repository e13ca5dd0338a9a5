import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rose_ros import RoseError, Settings, pixels
from rose_ros.demo import footage
from rose_ros.features.words.loader import Loader
from rose_ros.features.words.siglip import GRID, SCALE
from rose_ros.features.words.text import COLOURS, colours_of, plain

# Of transformers' SiglipModel in fp32 with the pinned weights: each of three scenes against each phrase.
SCENES, PHRASES = ("table", "sofa", "garage"), ("a cup of coffee", "a cat", "A red motorcycle.")
LOGITS, BIAS = [[-2.37, -14.47, -13.24], [-11.32, -2.46, -17.18], [-14.23, -15.18, -0.93]], -12.93


@pytest.fixture(scope="module")
def siglip():
    return Loader(Settings()).get()


def test_both_towers_agree_with_the_reference_implementation(siglip):
    whole = np.ones((1, GRID, GRID), np.float32)
    images = np.vstack([siglip.image(pixels.resize(footage.scene(name), 224, 224), whole) for name in SCENES])
    phrases = np.array([siglip.phrase(text) for text in PHRASES])
    assert SCALE * images @ phrases.T + BIAS == pytest.approx(np.array(LOGITS), abs=0.8)


def test_a_mask_picks_out_its_part_of_the_image(siglip):
    image = np.hstack([pixels.resize(footage.thing(name), 160, 160) for name in ("cup", "cat")])
    left = np.tile(np.arange(20) < 10, (10, 1)).astype(np.float32)
    likeness = siglip.image(image, np.stack([left, 1 - left])) @ np.array([siglip.phrase(t) for t in PHRASES[:2]]).T
    assert likeness.argmax(axis=1).tolist() == [0, 1]


@pytest.mark.parametrize(
    "typed", ["A Red Mug", " a  red\tmug?\n", "\u201ca red-mug\u201d", "\uff41 red\u00a0mug", "a_red_mug"]
)
def test_a_phrase_as_people_type_it_is_the_plain_one(typed):
    assert plain(typed) == "a red mug"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("  ", "no words"),
        ("?!", "no words"),
        ("赤いマグ", "not English"),
        ("кружка", "not English"),
        ("a" * 201, "200"),
    ],
)
def test_a_phrase_that_would_be_misunderstood_is_refused(text, cause):
    with pytest.raises(RoseError, match=cause):
        plain(text)


@pytest.mark.parametrize(
    ("text", "colours", "rest"),
    [
        ("a Gray mug", ["grey"], "a mug"),
        ("my red and white can", ["red", "white"], "my can"),
        ("an orange", [], "an orange"),
        ("an orange bowl", ["orange"], "a bowl"),
        ("a red apple", ["red"], "an apple"),
        ("a mug on a red table", [], "a mug on a red table"),
        ("the mug that is blue", ["blue"], "the mug"),
    ],
)
def test_only_the_things_own_colours_are_checked(text, colours, rest):
    assert colours_of(text) == ([COLOURS.index(name) for name in colours], rest)


@given(st.text(max_size=40) | st.lists(st.sampled_from([*COLOURS[:3], "a", "and", "is", "mug"])).map(" ".join))
def test_any_text_is_refused_or_leaves_something_to_ask_for(text):
    try:
        once = plain(text)
    except RoseError:
        return
    assert plain(once) == once and plain(colours_of(text)[1])


def test_a_folder_without_the_model_names_the_cure_and_each_call_tries_anew(tmp_path, monkeypatch, siglip):
    from rose_ros.features import weights

    weights.export(full := tmp_path / "full", words=True)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "empty"))
    loader = Loader(Settings(weights=str(tmp_path / "robot")))
    with pytest.raises(RoseError, match="rose weights FOLDER"):
        loader.get()
    full.rename(tmp_path / "robot")
    assert loader.get().phrase("a mug") @ siglip.phrase("a mug") > 0.999
    assert not (tmp_path / "empty").exists()
