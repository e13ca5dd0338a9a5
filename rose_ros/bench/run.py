"""Runs sections, keeps each one's table, and writes the report."""

import json
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from rose_ros import threads
from rose_ros.bench import SECTIONS, WORD_SECTIONS, paper, peers, words
from rose_ros.bench.corpus import Bench, Corpus, describe_split
from rose_ros.errors import RoseError, needs
from rose_ros.features import make_front_end

with needs("paper"):
    from rose_ros.bench import gallery, report

ON_PAPER_FEATURES = {
    "figure3": paper.error_against_share,
    "figure4": paper.subspace_and_sparse_autoencoder,
    "figure5": paper.ksparse_autoencoder,
    "figure6": paper.dictionary,
    "table2": paper.baselines,
    "figure7": gallery.top_clips,
}
ON_THEIR_OWN = {"peers": peers.peers, "default": peers.default, "siglip": words.whole_frames}


def run(bench: Bench, sections: Sequence[str] = ()) -> Path:
    """The report also holds the other sections that were run before, in the same folder and on the same split."""
    known, kind = (WORD_SECTIONS, " for phrases") if bench.split.in_words else (SECTIONS, "")
    if unknown := [name for name in sections if name not in known]:
        raise RoseError(f"there is no section {unknown[0]!r}{kind}; choose from {', '.join(known)}")
    threads.limit(bench.settings.threads)
    kept = bench.kept
    kept.mkdir(parents=True, exist_ok=True)

    @cache
    def corpus() -> Corpus:
        return describe_split(bench, make_front_end("paper", bench.settings), "paper")

    for name in dict.fromkeys(sections or known):
        table = ON_THEIR_OWN[name](bench) if name in ON_THEIR_OWN else ON_PAPER_FEATURES[name](bench, corpus())
        draft = kept / f"{name}.draft"
        draft.write_text(json.dumps(table, indent=1))
        draft.replace(kept / f"{name}.json")
    return report.write_report(kept, bench.folder)
