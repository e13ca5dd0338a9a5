"""Accuracy on a labelled split as it is, and under harder conditions.

usage: python benchmarks/accuracy.py SPLIT WALK_VIDEO [CONDITION...]
"""

import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from trials import Trials, read_video, report

from rose_ros.bench.split import Appearance, load_split
from rose_ros.demo import footage
from rose_ros.pixels import cut, resize

CROWD = 1_000
WIDTHS = (96, 64, 48, 32, 24)


def films(split, alter=lambda frames, name: frames):
    return ((path.name, alter(read_video(path), path.name)) for path in split.clips)


def run(trials, label, split, added, **options):
    searcher = trials.record(label, added, split.fps, **options)
    report(label, split, results := [trials.ask(searcher, question) for question in split.questions])
    return searcher, results


def relight(frames, rng):
    gains = np.exp(rng.uniform(-0.15, 0.15, 3) + rng.uniform(-0.4, 0.3))
    return [cv2.transform(frame, np.diag(gains)) for frame in frames]


def plain(trials, split, walk):
    searcher, results = run(trials, "plain", split, films(split))
    print(f"  {searcher.memory.usage()[1] / len(split.clips) / 1000:.0f} KB a clip")
    checked = [
        (match["confidence"], Path(match["source"]).name in question.shown)
        for question, result in zip(split.questions, results, strict=True)
        for match in result["matches"]
        if match["checked"] and match["source"] not in question.unsure
    ]
    for low, high in (0, 0.1), (0.1, 0.4), (0.4, 0.7), (0.7, 0.9), (0.9, 1.01):
        right = [shown for confidence, shown in checked if low <= confidence < high]
        print(f"  confidence {low} to {min(high, 1)}: {np.mean(right):.2f} of {len(right)} matches are right")


def absent(trials, split, walk):
    """Each query among only the clips that lack its object, so that any `seen` is a false alarm."""
    searcher, results = trials.record("plain", films(split), split.fps), []
    for question in split.questions:
        hidden = [
            searcher.memory.load(c.id)
            for c in searcher.memory.clips()
            if c.source in {*question.shown, *question.unsure}
        ]
        if hidden:
            searcher.memory.forget([recording.clip.id for recording in hidden])
        results.append(trials.ask(searcher, question))
        for recording in hidden:
            searcher.memory.put(recording)
    report("absent", replace(split, questions=[replace(question, shown={}) for question in split.questions]), results)


def views(trials, split, walk):
    """All of an object's photos as one query."""
    searcher = trials.record("plain", films(split), split.fps)
    split = one_for_each_object(whole := split)
    photos = [[other.photo for other in whole.questions if other.object == one.object] for one in split.questions]
    report("views", split, map(trials.ask, [searcher] * len(photos), split.questions, photos))


def no_pictures(trials, split, walk):
    run(trials, "no_pictures", split, films(split), pictures=False)


def light(trials, split, walk):
    """Each clip gets its own white balance (each channel within 15 %) and exposure (0.67 to 1.35)."""
    rng = np.random.default_rng(0)
    run(trials, "light", split, films(split, lambda frames, _: relight(frames, rng)))


def blur(trials, split, walk):
    """Every frame is smeared sideways over 7 px."""
    run(trials, "blur", split, films(split, lambda frames, _: [cv2.blur(frame, (7, 1)) for frame in frames]))


def joined(trials, split, walk):
    """Each two clips become one."""
    places, parts = {}, films(split)
    for (name, first), (other, second) in zip(parts, parts, strict=False):
        places |= {name: (name, 0), other: (name, len(first))}
        trials.record("joined", [(name, first + second)], split.fps)

    def relabel(question):
        shown = {}
        for clip, appearances in question.shown.items():
            name, offset = places[clip]
            shown.setdefault(name, []).extend(replace(one, frame=one.frame + offset) for one in appearances)
        return replace(question, shown=shown, unsure={places[clip][0] for clip in question.unsure} - set(shown))

    run(trials, "joined", replace(split, questions=list(map(relabel, split.questions))), ())


def crowd(trials, split, walk):
    """With CROWD more clips of two keyframes: zoomed, mirrored and relit cuts of the walk and of shipped photos."""
    rng, walked = np.random.default_rng(0), read_video(walk)

    def view(image):
        height, width = image.shape[:2]
        part = rng.uniform(0.4, 1) * min(width / 4, height / 3)
        x, y = rng.uniform(0, width - 4 * part), rng.uniform(0, height - 3 * part)
        return resize(
            cut(image, (int(x), int(y), int(4 * part), int(3 * part)))[:, :: rng.choice([1, -1])].copy(), 640, 480
        )

    def source(n):
        return footage.scene(rng.choice(list(footage.SCENES))) if n % 4 == 0 else walked[rng.integers(len(walked))]

    trials.record("crowd", ((f"other-{n}", relight([view(source(n)), view(source(n))], rng)) for n in range(CROWD)), 1)
    run(trials, "crowd", split, films(split))


def small(trials, split, walk):
    """Each labelled box is shrunk to a width and pasted, where it was, on a frame of its clip that has no object."""
    split = one_for_each_object(split)
    for width in WIDTHS:

        def shrunk(one, width=width):
            x, y, w, h = one.box
            scale = min(1, width / w)
            return Appearance(one.frame, (x + w * (1 - scale) / 2, y + h * (1 - scale) / 2, w * scale, h * scale))

        def alter(frames, name):
            shown = [one for question in split.questions for one in question.shown.get(name, ())]
            numbers = {one.frame for one in shown}
            empty = [frame for n, frame in enumerate(frames) if n not in numbers]
            altered = [empty[n // 2 % len(empty)].copy() if n in numbers else frame for n, frame in enumerate(frames)]
            for one in shown:
                place = cut(altered[one.frame], tuple(map(int, shrunk(one).box)))
                place[:] = resize(cut(frames[one.frame], tuple(map(int, one.box))), *place.shape[1::-1])
            return altered

        questions = [replace(q, shown={c: list(map(shrunk, s)) for c, s in q.shown.items()}) for q in split.questions]
        run(trials, f"{width} px", replace(split, questions=questions), films(split, alter))


def one_for_each_object(split):
    return replace(split, questions=list({question.object: question for question in split.questions[::-1]}.values()))


if __name__ == "__main__":
    conditions = {
        test.__name__: test for test in (plain, no_pictures, joined, views, absent, small, crowd, light, blur)
    }
    with tempfile.TemporaryDirectory() as folder:
        shared = Trials(folder), load_split(sys.argv[1]), sys.argv[2]
        for name in sys.argv[3:] or conditions:
            conditions[name](*shared)
