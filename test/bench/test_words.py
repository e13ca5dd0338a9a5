import json

import pytest

from rose_ros.demo import footage


def test_a_split_of_phrases_runs_the_default_beside_siglip(tmp_path, command):
    (tmp_path / "clips").mkdir()
    for name in "park", "garage":
        footage.write_video(tmp_path / "clips" / f"{name}.mp4", [next(footage.pan(name, 1))] * 2)
    truth = {
        "fps": 5,
        "queries": [{"text": text, "track": "large", "object": text} for text in ("a motorcycle/bike", "a piano")],
        "clips": {"garage.mp4": {"sightings": [{"object": "a motorcycle/bike", "frame": 0, "box": [0, 0, 640, 480]}]}},
    }
    (tmp_path / "truth.json").write_text(json.dumps(truth))
    assert command("bench", tmp_path, "--out", tmp_path / "out").code == 0
    rows = [row for file in tmp_path.glob("out/sections/*/*.json") for row in json.loads(file.read_text())]
    assert {row["method"] for row in rows} == {"default", "SigLIP frame"}
    assert [(row["mAP, large"], row["yes"], row["false_yes"]) for row in rows] == [pytest.approx((1, 1, 0))] * 2
    assert "for phrases" in command("bench", tmp_path, "--only", "table2", "--out", tmp_path / "out").err
