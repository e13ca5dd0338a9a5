"""Figure 7: a query of each track beside its top three clips."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from rose_ros.bench.corpus import Bench, Corpus, Row, keyframes
from rose_ros.bench.paper import learn, rank
from rose_ros.models.l1_dictionary import L1Dictionary
from rose_ros.pixels import extent, frame_box, size_of
from rose_ros.search.views import load_views

TOP = 3
MAX_TRACKS = 12  # rows of the picture


def top_clips(bench: Bench, corpus: Corpus) -> list[Row]:
    """Draws figure7.png. Each clip is shown by the keyframe and box of its region nearest to the query."""
    questions, model = corpus.split.questions, L1Dictionary()
    rankings = rank(corpus, model, learn(bench, corpus, "figure7", model))
    firsts: dict[str, int] = {}
    for index, question in enumerate(questions):
        if question.shown and len(firsts) < MAX_TRACKS:
            firsts.setdefault(question.track, index)

    figure = Figure(figsize=(3 * (1 + TOP), 2.6 * len(firsts)), layout="constrained")
    table: list[Row] = []
    for axes, index in zip(figure.subplots(len(firsts), 1 + TOP, squeeze=False), firsts.values(), strict=True):
        question, row = questions[index], {}
        axes[0].imshow(load_views(question.photo)[0].image)
        axes[0].set_title(question.photo.name, parse_math=False)
        for place, (panel, clip) in enumerate(zip(axes[1:], rankings[index], strict=False), 1):
            file = corpus.files[clip]
            likeness = [(frame.rows @ corpus.queries[index].parts[0])[frame.layout] for frame in corpus.frames[clip]]
            best = int(np.argmax([values.max() for values in likeness]))
            image = list(keyframes(file, bench.settings))[clip - corpus.files.index(file)][best]
            nearest = (likeness[best] == likeness[best].max()).astype(np.float32)
            x, y, width, height = frame_box(extent(nearest, 0.01), size_of(image))
            verdict = "right" if file.name in question.shown else "unsure" if file.name in question.unsure else "wrong"
            row[f"clip {place}"] = f"{file.name}: {verdict}"
            panel.imshow(image)
            panel.add_patch(Rectangle((x, y), width, height, fill=False, color="yellow", linewidth=2))
            panel.set_title(row[f"clip {place}"], parse_math=False)
        for panel in axes:
            panel.set_axis_off()
        table.append({"query": question.photo.name, **row})
    figure.savefig(bench.kept / "figure7.png")
    return table
