"""Learning a clip beside scikit-learn's MiniBatchDictionaryLearning: CPU time, and mAP by the error alone.

usage: python benchmarks/learning.py SPLIT [CLIPS]

CLIPS takes only the split's first clips, since scikit-learn needs seconds for each.
"""

import sys
import time
from dataclasses import replace

import numpy as np
from sklearn.decomposition import MiniBatchDictionaryLearning
from trials import describe, read_video, shots_of

from rose_ros import Settings
from rose_ros.bench.split import MEAN, load_split, score
from rose_ros.models.omp import omp_errors
from rose_ros.recording.pipeline import Pipeline
from rose_ros.vectors import unit

PENALTY = 0.1  # scikit-learn's default of 1 leaves unit rows with no code at all


def main(split_folder, count=None):
    split, pipeline = load_split(split_folder), Pipeline(Settings())
    clips, model = split.clips[: count and int(count)], pipeline.model
    names = [clip.name for clip in clips]
    questions = [replace(one, shown={n: one.shown[n] for n in names if n in one.shown}) for one in split.questions]
    atoms, seconds = {"rose_ros": [], "scikit-learn": []}, {"rose_ros": 0, "scikit-learn": 0}
    for clip in clips:
        images = [shot.preview for shot in shots_of(read_video(clip), split.fps)]
        rows = np.concatenate([regions.rows for regions in pipeline.front_end.describe(images)])
        began = time.process_time()
        arrays = model.learn(rows)
        between = time.process_time()
        peer = MiniBatchDictionaryLearning(len(arrays["codes"]), alpha=PENALTY, random_state=0).fit(rows)
        seconds["rose_ros"] += between - began
        seconds["scikit-learn"] += time.process_time() - between
        atoms["rose_ros"].append(model.atoms(arrays))
        atoms["scikit-learn"].append(unit(peer.components_))

    for name, dictionaries in atoms.items():
        figures = []
        for z in 1, 2:
            results = []
            for question in questions:
                query = describe(pipeline, question.photo)
                order = np.argsort(omp_errors(dictionaries, query.parts, z) @ query.weights)
                results.append({"query": question.photo, "matches": [{"source": names[n]} for n in order]})
            figures.append(f"{score(replace(split, questions=questions), results)[MEAN]['mAP']:.3f} at z = {z}")
        print(f"{name}: {1000 * seconds[name] / len(clips):.0f} ms a clip; mAP {', '.join(figures)}")
    print(f"{seconds['scikit-learn'] / seconds['rose_ros']:.0f}x faster")


if __name__ == "__main__":
    main(*sys.argv[1:])
