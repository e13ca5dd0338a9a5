"""The paper's experiments, on the `paper` preset's features. Each gives the rows of one table."""

import time
from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean

import numpy as np

from rose_ros.bench.corpus import Bench, Corpus, Row, cost_row
from rose_ros.errors import RoseError
from rose_ros.models.exhaustive import Exhaustive
from rose_ros.models.kmedoids import KMedoids
from rose_ros.models.ksparse_ae import KSparseAutoencoder
from rose_ros.models.l1_dictionary import L1Dictionary
from rose_ros.models.protocol import ClipModel
from rose_ros.models.smrs import Smrs
from rose_ros.models.sparse_ae import SparseAutoencoder
from rose_ros.models.subspace import Subspace
from rose_ros.records import Arrays

SHARES = (0, 0.002, 0.005, 0.01, 0.015, 0.02)
SHARE_TRIALS = 5  # pairs of a query and a clip
SUBSPACE_SIZES = (10, 25, 50, 100, 200, 300, 400, 500)
HIDDEN_UNITS = (50, 200, 500)
ATOMS = (25, 50, 100, 150, 200, 300)
# The paper's 200 are about 1 % of its clips' rows, but much of a short clip's, so a tighter budget is shown too.
BUDGETS = (200, 25)


def error_against_share(bench: Bench, corpus: Corpus) -> list[Row]:
    """Figure 3: copies of a query are mixed into a clip that lacks its object."""
    pairs = [
        (query.parts, clip)
        for question, query in zip(corpus.split.questions, corpus.queries, strict=True)
        for clip, file in enumerate(corpus.files)
        if file.name not in question.shown and file.name not in question.unsure
    ]
    if not pairs:
        raise RoseError("figure3 needs a clip that lacks some query's object, and every clip shows them all")
    trials = [pairs[index] for index in np.random.default_rng(0).permutation(len(pairs))[:SHARE_TRIALS]]
    models: dict[str, ClipModel] = {
        "subspace": Subspace(200),  # the size of the others
        "sparse-ae": SparseAutoencoder(),
        "ksparse-ae": KSparseAutoencoder(),
        "dictionary": L1Dictionary(),
    }
    table: list[Row] = []
    for name, model in bench.each("figure3", list(models.items())):
        for share in SHARES:
            errors = []
            for parts, clip in trials:
                rows = corpus.rows(clip)
                mixed = np.concatenate([rows, parts.repeat(round(share * len(rows)), axis=0)])
                errors.append(model.errors([model.learn(mixed)], parts).item())
            table.append({"method": name, "share": share, "error": fmean(errors)})
    return table


def subspace_and_sparse_autoencoder(bench: Bench, corpus: Corpus) -> list[Row]:
    """Figure 4. A smaller subspace is the start of a larger one, so one decomposition serves all."""
    largest = learn(bench, corpus, "figure4: subspace", Subspace(max(SUBSPACE_SIZES)))
    table: list[Row] = []
    for size in SUBSPACE_SIZES:
        clips = [{"basis": arrays["basis"][:size]} for arrays in largest]
        table.append({"method": "subspace", "l": size, "mAP": mean_ap(corpus, Subspace(size), clips)})
    for size in HIDDEN_UNITS:
        model = SparseAutoencoder(size)
        clips = learn(bench, corpus, f"figure4: sparse-ae, l = {size}", model)
        table.append({"method": "sparse-ae", "l": size, "mAP": mean_ap(corpus, model, clips)})
    return table


def ksparse_autoencoder(bench: Bench, corpus: Corpus) -> list[Row]:
    """Figure 5."""
    table: list[Row] = []
    for model in (KSparseAutoencoder(size, k=k) for k in (10, 20, 30) for size in HIDDEN_UNITS):
        clips = learn(bench, corpus, f"figure5: k = {model.k}, l = {model.size}", model)
        table.append({"method": f"k = {model.k}", "l": model.size, "mAP": mean_ap(corpus, model, clips)})
    return table


def dictionary(bench: Bench, corpus: Corpus) -> list[Row]:
    """Figure 6. z plays no part in learning."""
    table: list[Row] = []
    for model in map(L1Dictionary, ATOMS):
        clips = learn(bench, corpus, f"figure6: {model.size} atoms", model)
        for z in (1, 2, 3, 4):
            table.append(
                {"method": f"z = {z}", "atoms": model.size, "mAP": mean_ap(corpus, replace(model, z=z), clips)}
            )
    return table


def baselines(bench: Bench, corpus: Corpus) -> list[Row]:
    """Table 2."""
    models: dict[str, ClipModel] = {"exhaustive": Exhaustive()}
    for size in BUDGETS:
        models |= {f"dictionary, {size}": L1Dictionary(size), f"smrs, {size}": Smrs(size)}
        models[f"kmedoids, {size}"] = KMedoids(size)
    table = []
    for name, model in models.items():
        model.learn(corpus.rows(0))  # imports are not timed
        start = time.process_time()
        clips = learn(bench, corpus, f"table2: {name}", model)
        learnt = time.process_time()
        rankings = rank(corpus, model, clips)
        query_cpu = (time.process_time() - learnt) / len(rankings)
        size = sum(array.nbytes for arrays in clips for array in arrays.values())
        keyframe_cpu = corpus.keyframe_cpu + (learnt - start) / sum(map(len, corpus.frames))
        times: Row = {
            "learning, ms a clip": 1000 * (learnt - start) / len(clips),
            "ranking, ms a query": 1000 * query_cpu,
        }
        table.append(cost_row(name, corpus.split, corpus.mean_ap(rankings), size, keyframe_cpu) | times)
    return table


def learn(bench: Bench, corpus: Corpus, label: str, model: ClipModel) -> list[Arrays]:
    return [model.learn(corpus.rows(clip)) for clip in bench.each(label, range(len(corpus.files)))]


def rank(corpus: Corpus, model: ClipModel, clips: Sequence[Arrays]) -> list[list[int]]:
    """Each query's clips, best first."""
    return [
        (model.errors(clips, query.parts) @ query.weights).argsort(kind="stable").tolist() for query in corpus.queries
    ]


def mean_ap(corpus: Corpus, model: ClipModel, clips: Sequence[Arrays]) -> float:
    return corpus.mean_ap(rank(corpus, model, clips))
