"""One clip as it grows: described keyframes in, and at any time a recording out."""

from collections.abc import Sequence

import numpy as np

from rose_ros.features.protocol import Regions
from rose_ros.models.dictionary import BLOCK, Dictionary
from rose_ros.models.protocol import ClipModel
from rose_ros.recording import atom_map
from rose_ros.records import WHOLE, Arrays, Clip, Floats, Keyframe, Labels, Recording, Span


class ClipBuilder:
    def __init__(self, model: ClipModel) -> None:
        self.keyframes: list[Keyframe] = []
        self.holes: list[Span] = []
        self._model = model
        # Apart, so that zooming takes no atoms from large objects, and what is known takes none from what is new.
        self._layers = {(zoomed, reused): _Layer() for zoomed in (False, True) for reused in (False, True)}

    def add(self, keyframe: Keyframe, windows: Sequence[Regions]) -> None:
        self.keyframes.append(keyframe)
        self.extend(keyframe, windows)

    def extend(self, keyframe: Keyframe, windows: Sequence[Regions]) -> None:
        """More windows of the last keyframe, and that keyframe with its new picture."""
        self.keyframes[-1] = keyframe
        for window in windows:
            self._layers[window.area != WHOLE, window.reused].windows.append((len(self.keyframes) - 1, window))

    def build(self, clip: Clip) -> Recording:
        windows = [window for layer in self._layers.values() for window in layer.windows]
        if isinstance(self._model, Dictionary):
            arrays, nearest = self._dictionary()
        else:
            rows = np.concatenate([window.rows for _, window in windows])
            arrays = self._model.learn(rows)
            if (atoms := self._model.atoms(arrays)) is None:  # it gets the default dictionary too, to point with
                extra, nearest = self._dictionary()
                arrays |= extra
            else:
                nearest = np.concatenate([(window.rows @ atoms.T).argmax(axis=1) for _, window in windows])
        return Recording(clip, list(self.keyframes), arrays | atom_map.pack(windows, nearest), list(self.holes))

    def _dictionary(self) -> tuple[Arrays, Labels]:
        """Its arrays, and each row's atom."""
        atoms, nearest = zip(*(block for layer in self._layers.values() for block in layer.blocks()), strict=True)
        firsts = np.cumsum([0, *map(len, atoms)])
        return Dictionary.quantise(np.concatenate(atoms)), np.concatenate(list(map(np.add, nearest, firsts)))


class _Layer:
    """Windows of one kind. A full block is learnt only once, however often an open clip is stored."""

    def __init__(self) -> None:
        self.windows: list[tuple[int, Regions]] = []  # each with its keyframe
        self._full: list[tuple[Floats, Labels]] = []
        self._done = 0  # windows in those blocks

    def blocks(self) -> list[tuple[Floats, Labels]]:
        """Each block's atoms, and the nearest of them to each of its rows."""
        rows: list[Floats] = []
        for _, window in self.windows[self._done :]:
            rows.append(window.rows)
            if sum(map(len, rows)) >= BLOCK:
                self._full.append(self._learn(rows))
                self._done, rows = self._done + len(rows), []
        return self._full + ([self._learn(rows)] if rows else [])

    def _learn(self, windows: list[Floats]) -> tuple[Floats, Labels]:
        rows = np.concatenate(windows)
        atoms = Dictionary().choose(rows)
        return atoms, (rows @ atoms.T).argmax(axis=1)
