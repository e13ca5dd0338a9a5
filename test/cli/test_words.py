from pathlib import Path

import pytest


@pytest.fixture(autouse=True)
def _desk(desk):
    pass


def test_each_phrase_gets_a_line_and_a_bad_one_stops_no_other(command):
    texts = "A motorcycle?", "кружка", "a <b>piano</b>"
    result = command("search", *(f"--text={text}" for text in texts), "--json", "--html", "a.html", "--memory", "full")
    assert [(line["query"], line["seen"]) for line in result.json] == [(texts[0], True), (texts[2], False)]
    assert result.code == 1 and "English" in result.err
    assert "<b>piano" not in Path("a.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("typed", [["red mug"], ["red", "mug"], ["--text", "red", "mug"]])
def test_words_in_place_of_a_photo_are_told_how_to_ask(command, typed):
    result = command("search", *typed, "--memory", "full")
    assert result.code == 1 and "--text 'red mug'" in result.err


def test_the_table_has_the_id_that_teaches_a_match(command):
    match = command("search", "cup.jpg", "--memory", "full").out.splitlines()[2].split()[-1]
    assert command("teach", "<mine>", "--match", match, "--memory", "full").code == 0
    shown = command("objects", "show", "<mine>", "--html", "mine.html", "--memory", "full")
    assert match in shown.out and "1 view and 0 look-alikes" in shown.out
    page = Path("mine.html").read_text(encoding="utf-8")
    assert page.count("<img") == 1 and "<mine>" not in page
