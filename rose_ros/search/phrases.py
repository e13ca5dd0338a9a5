"""How a phrase ranks clips: by its best regions, expanded by what those look like in this memory.

Expansion only orders clips. Whether one is seen goes by the phrase itself, and so depends on no other clip.
"""

import heapq
from collections.abc import Sequence

import numpy as np

from rose_ros.features.protocol import Query, Verifier
from rose_ros.features.words.phrase import Phrase
from rose_ros.features.words.verifier import PhraseVerifier
from rose_ros.models.dictionary import Dictionary
from rose_ros.recording.atom_map import AtomMap
from rose_ros.records import Arrays, Floats, Scope
from rose_ros.search.ranking import Ranker

EXAMPLES, CLIPS = 3, 12  # regions, each the best of its clip, from so many of the best clips


class _AtomMapModel:
    """Ranks by the dictionary that a model without atoms stores beside itself. Such a memory has no index."""

    def learn(self, rows: Floats) -> Arrays:
        return Dictionary().learn(rows)

    def errors(self, clips: Sequence[Arrays], parts: Floats) -> Floats:
        return Dictionary().errors(clips, parts)

    def atoms(self, arrays: Arrays) -> None:
        return None


def means_for(phrase: Phrase, ranker: Ranker, scope: Scope) -> tuple[Ranker, Query, Verifier]:
    memory = ranker.memory
    first = memory.arrays(memory.catalogue(scope)[1, :1].tolist())
    if any(ranker.model.atoms(arrays) is None for _, arrays in first.values()):
        ranker = Ranker(memory, _AtomMapModel())
    stored = memory.arrays([ranked.number for ranked in ranker.rank(phrase.query(), scope, CLIPS, rough=True)])
    best = []
    for atoms in (AtomMap.of_clip(ranker.model, arrays).atoms for _, arrays in stored.values()):
        scores = phrase.scores(atoms)
        best.append((scores.max(), atoms[scores.argmax()]))
    examples = [atom for _, atom in heapq.nlargest(EXAMPLES, best, key=lambda one: one[0])]
    return ranker, phrase.query(np.array(examples) if examples else None), PhraseVerifier(phrase)
