import json
import re
from pathlib import Path

import pytest

from rose_ros.bench.split import load_split, score
from rose_ros.errors import RoseError

MUG = {"object": "mug", "frame": 4, "box": [100, 100, 50, 50]}
TRUTH = {
    "fps": 2,
    "queries": [
        {"file": "mug.jpg", "track": "kitchen", "object": "mug"},
        {"file": "ghost.jpg", "track": "kitchen", "object": "ghost"},
    ],
    "clips": {
        "a.mp4": {"sightings": [MUG]},
        "b.mp4": {"sightings": [MUG]},
        "part.mp4": {"sightings": [], "unsure": ["mug"]},
    },
}


def write(folder, truth=TRUTH):
    for name in [
        "clips/a.mp4",
        "clips/b.mp4",
        "clips/part.mp4",
        "clips/other.mp4",
        "queries/mug.jpg",
        "queries/ghost.jpg",
    ]:
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).touch()
    (folder / "truth.json").write_text(json.dumps(truth))
    return folder


def figures(folder, matches, seen=False, ghost_seen=False, truth=TRUTH):
    matches = [{"source": f"clips/{clip}.mp4", **fields} for clip, fields in matches]
    results = [
        {"query": "queries/mug.jpg", "seen": seen, "matches": matches},
        {"query": "ghost.jpg", "seen": ghost_seen, "matches": []},
    ]
    return score(load_split(write(folder, truth)), results)["mean"]


def test_unsure_clips_and_repeats_take_no_rank_but_unlabelled_files_do(tmp_path):
    ranking = [(clip, {}) for clip in ["part", "a", "other", "a", "other", "b"]]
    assert figures(tmp_path, ranking) == pytest.approx(
        {"mAP": (1 + 2 / 3) / 2, "top1": 1, "located": 0, "yes": 0, "recall": 0, "false_yes": 0}
    )


def test_a_clip_left_out_of_the_answer_counts_as_missed(tmp_path):
    assert figures(tmp_path, [("a", {})])["mAP"] == 0.5


@pytest.mark.parametrize(
    ("offset", "box", "located"),
    [(2.2, [110, 110, 40, 40], 1), (2.3, [110, 110, 40, 40], 0), (2, [140, 110, 40, 40], 0), (2, [0, 0, 250, 250], 0)],
)
def test_located_needs_the_moment_the_place_and_the_size(tmp_path, offset, box, located):
    assert figures(tmp_path, [("a", {"offset_s": offset, "box": box})])["located"] == located


def test_verdicts_count_for_and_against(tmp_path):
    yes = {"seen": True}
    right = figures(tmp_path, [("a", yes), ("part", yes)], seen=True)
    assert (right["yes"], right["false_yes"]) == (1, 0)
    wrong = figures(tmp_path, [("other", yes), ("a", yes)], seen=True)
    assert (wrong["yes"], wrong["false_yes"]) == (0, 0.5)
    assert figures(tmp_path, [], ghost_seen=True)["false_yes"] == 0.5


def test_a_strict_split_counts_a_clip_only_with_the_right_box(tmp_path):
    right, wrong = ({"seen": True, "offset_s": 2, "box": [x, 110, 40, 40]} for x in (110, 300))
    matches = [("a", right), ("b", wrong)]
    lenient, strict = (figures(tmp_path, matches, True, truth=TRUTH | {"strict": each}) for each in (False, True))
    assert (lenient["mAP"], lenient["recall"], lenient["false_yes"]) == (1, 1, 0)
    assert (strict["mAP"], strict["recall"], strict["false_yes"]) == (0.5, 0.5, 0.5)


def test_every_query_needs_a_result(tmp_path):
    with pytest.raises(RoseError, match=r"mug\.jpg"):
        score(load_split(write(tmp_path)), [])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"fps": 0}, "fps 0"),
        ({"clips": {"gone.mp4": {"sightings": [MUG]}}}, "gone.mp4"),
        ({"clips": {"a.mp4": {}}}, "sightings"),
        ({"clips": {"a.mp4": {"sightings": [{**MUG, "box": [1, 1, 0, 5]}]}}}, "empty box"),
        ({"clips": []}, "format"),
        ({"queries": []}, "nothing to measure"),
        ({"queries": [{"file": "../truth.json", "track": "t", "object": "mug"}]}, "directly in"),
        ({"queries": [{"file": "mug.jpg", "track": "mean", "object": "mug"}]}, "rename"),
    ],
)
def test_a_faulty_split_is_refused_with_the_cause(tmp_path, change, message):
    with pytest.raises(RoseError, match=message):
        load_split(write(tmp_path, TRUTH | change))


def test_a_folder_without_labels_is_refused(tmp_path):
    with pytest.raises(RoseError, match=r"truth\.json"):
        load_split(tmp_path)


def test_the_manuals_labels_load_and_its_snippet_scores_them(tmp_path, monkeypatch, capsys):
    manual = (Path(__file__).parents[2] / "docs" / "bench-format.md").read_text(encoding="utf-8")
    blocks = dict(re.findall(r"```(\w+)\n(.*?)```", manual, re.DOTALL))
    monkeypatch.chdir(tmp_path)
    for name in ["clips/000.mp4", "clips/001.mp4", "queries/mug-1.jpg", "queries/keys.jpg"]:
        Path("my-split", name).parent.mkdir(parents=True, exist_ok=True)
        Path("my-split", name).touch()
    Path("my-split/truth.json").write_text(blocks["json"])
    matches = [{"source": "001.mp4"}, {"source": "000.mp4"}]
    lines = (json.dumps({"query": name, "matches": matches}) for name in ["mug-1.jpg", "keys.jpg"])
    Path("answers.jsonl").write_text("\n".join(lines))
    exec(blocks["python"], {})
    assert "'mAP': 1.0" in capsys.readouterr().out
