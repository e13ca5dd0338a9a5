import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rose_ros.errors import RoseError
from rose_ros.memory import Taught, objects

ARRAYS = {"parts": np.arange(6.0)}


@pytest.mark.parametrize(
    ("taught", "asked"),
    [
        ("Blue Mug", " blue\t mug "),
        ("Caf\u00e9", "CAFE\u0301"),
        ("Straße", "STRASSE"),
        ("青いマグ", "青いﾏｸﾞ"),
        ("../%'", "../%'"),
    ],
)
def test_names_match_whatever_their_case_spacing_and_unicode_form(memory, taught, asked):
    memory.objects.put(taught, ARRAYS)
    np.testing.assert_array_equal(memory.objects.get(asked)["parts"], ARRAYS["parts"])
    assert memory.objects.list() == [Taught(taught, False)]
    memory.objects.remove(asked)
    assert memory.objects.list() == []


@given(st.text(st.characters(), max_size=10))
def test_any_name_has_a_steady_key_or_a_clear_error(name):
    try:
        key = objects.key_of(name)
    except RoseError as error:
        assert "name" in str(error)
    else:
        assert objects.key_of(f" {key} ") == key


@pytest.mark.parametrize("name", ["", " \n", "a" * 201, "a\0b", "\udcff"])
def test_a_bad_name_is_refused(memory, name):
    with pytest.raises(RoseError, match="name"):
        memory.objects.put(name, ARRAYS)


def test_an_unknown_name_gets_the_nearest_known_ones(memory):
    for name in ("keys", "blue mug", "wallet", "red ball"):
        memory.objects.put(name, ARRAYS)
    for ask in (memory.objects.get, memory.objects.remove, memory.objects.watch):
        with pytest.raises(RoseError, match=r"'blu mug'; the nearest names are 'blue mug'"):
            ask("blu mug")


def test_watches_follow_changes_made_elsewhere(open_memory):
    watcher, teacher = open_memory().objects, open_memory().objects
    teacher.put("mug", ARRAYS)
    assert watcher.watched() == {}
    teacher.watch("MUG", True)
    assert list(watcher.watched()) == ["mug"]
    assert watcher.watched() is watcher.watched()
    teacher.put("Mug", {"parts": np.zeros(2)})
    assert watcher.watched()["Mug"]["parts"].tolist() == [0, 0]
    teacher.watch("mug", False)
    assert watcher.watched() == {}


def test_teaching_and_watching_are_bounded(open_memory, monkeypatch):
    monkeypatch.setattr(objects, "MAX_OBJECTS", 2)
    monkeypatch.setattr(objects, "MAX_WATCHES", 1)
    taught = open_memory(budget_mb=1).objects
    with pytest.raises(RoseError, match="half of the budget"):
        taught.put("a", {"parts": np.zeros(100_000)})
    for name in "abb":
        taught.put(name, ARRAYS)
    with pytest.raises(RoseError, match="remove one first"):
        taught.put("c", ARRAYS)
    taught.watch("a", True)
    with pytest.raises(RoseError, match="end a watch first"):
        taught.watch("b", True)
