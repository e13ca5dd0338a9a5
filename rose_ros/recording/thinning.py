"""Making room by dropping the keyframes that newer footage repeats, before any that hold something of their own."""

from contextlib import suppress
from dataclasses import replace
from functools import lru_cache

import numpy as np

from rose_ros.errors import RoseError
from rose_ros.features.protocol import Flags
from rose_ros.memory import Memory
from rose_ros.memory.budget import Outcome
from rose_ros.memory.reviews import Entry, Review
from rose_ros.models.dictionary import Dictionary
from rose_ros.pictures import Picture
from rose_ros.recording.atom_map import AtomMap
from rose_ros.recording.keyframes import WINDOW
from rose_ros.recording.novelty import OWN, REPEAT, Errors, Outline, witnesses
from rose_ros.records import Floats, Image, Recording

RECENT = 1 / 8  # of the memory's clips, by their bytes: the newest stay whole
HORIZON = 240  # the clips that follow one and may repeat it: two hours of one camera
OUTLINES = 4 * HORIZON  # kept, for as many cameras
STEP = 0.03  # of novelty: windows this close to a clip's least go with it, so that it is rewritten only a few times


class Thinner:
    """For one thread, and for the default features and model. No step takes longer in a larger memory."""

    def __init__(self, memory: Memory) -> None:
        self._memory, self._reviews = memory, memory.reviews
        self._outline = lru_cache(OUTLINES)(self._read_outline)

    def thin(self, size: float) -> Outcome | None:
        """Takes one step in a memory of `size` bytes. None if no repeat is left."""
        if not (entry := self._reviews.least_novel(REPEAT)):
            if entry := self._reviews.due() or self._reviews.unreviewed(RECENT * size):
                self._review(entry)
                return "reviewed"
            if not (entry := self._reviews.least_novel(OWN)):
                return None
        review, recording = self._reviews.get(entry), self._load(entry)
        if not (review and recording) or review.wipes != self._memory.forgetting.wipes:
            self._review(entry)
            return "reviewed"
        kept = review.novelty >= np.clip(review.novelty.min() + STEP, REPEAT, OWN)
        if rest := _only(recording, kept) if kept.any() else None:
            share = len(rest.arrays["codes"]) / len(recording.arrays["codes"])
            review = replace(review, novelty=review.novelty[kept], kept=review.kept * share)
        if not self._reviews.replace(entry, recording.clip, rest, review):
            return "reviewed"
        return "thinned" if rest else "evicted"

    def prepare(self, size: float) -> None:
        """Reviews a clip ahead of need, so that a recorder never waits for a long run of them. It drops nothing."""
        entry = self._reviews.unreviewed(RECENT * size)
        if (
            entry
            and (clip := self._memory.clip(entry.id))
            and len(self._reviews.newer(entry, clip, HORIZON)) == HORIZON
        ):
            self._review(entry)

    def _review(self, entry: Entry) -> None:
        """A damaged clip counts as novel, and goes in its turn among the oldest.

        A small memory has few newer clips to offer at a time, so there a clip is reviewed again whenever its age has
        doubled. What any review has found repeated stays so, unless footage has been forgotten since.
        """
        wipes, before = self._memory.forgetting.wipes, self._reviews.get(entry)
        review = Review(np.ones(1, np.float32), 0, wipes, None, before.kept if before else 1)
        if recording := self._load(entry):
            following = self._reviews.newer(entry, recording.clip, HORIZON)
            novelty, witnessed = self._measure(recording, following)
            if before and before.wipes == wipes and len(before.novelty) == len(novelty):
                novelty, witnessed = np.minimum(novelty, before.novelty), max(witnessed, before.witnessed)
            due = 2 * self._memory.database.meta("changes") - entry.number if len(following) < HORIZON else None
            review = replace(review, novelty=novelty, witnessed=witnessed, due=due)
        self._reviews.put(entry, review)

    def _measure(self, recording: Recording, following: list[Entry]) -> tuple[Floats, int]:
        """Each window's novelty, and the last stamp of the footage that it was measured against."""
        outlines = {other: outline for other in following if (outline := self._outline(other))}
        atom_map, newer = AtomMap.of_clip(Dictionary(), recording.arrays), list(outlines)
        each = witnesses(Outline.of(atom_map, recording.keyframes), list(outlines.values()))
        errors, witnessed = Errors(atom_map, each), recording.clip.held_until
        for place in errors.wanted:
            for clip, arrays in self._memory.arrays([newer[place].number]).values():
                errors.add(place, AtomMap.of_clip(Dictionary(), arrays))
                witnessed = max(witnessed, clip.held_until)
        novelty = np.zeros(len(atom_map.keyframes), np.float32)
        for n, (keyframe, found) in enumerate(zip(recording.keyframes, each, strict=True)):
            pictures = filter(None, (self._memory.picture(newer[place].id, index) for place, index in found))
            own = _whole(keyframe.picture) if keyframe.picture and found else None
            novelty[atom_map.keyframes == n] = errors.novelty(n, own, map(_whole, pictures))
        return novelty, witnessed

    def _load(self, entry: Entry) -> Recording | None:
        """None if it is damaged or gone."""
        with suppress(RoseError):
            return self._memory.load(entry.id)
        return None

    def _read_outline(self, entry: Entry) -> Outline | None:
        keyframes = self._memory.keyframes_of(entry.number)
        for clip, arrays in self._memory.arrays([entry.number]).values():
            if keyframes and not clip.open:
                return Outline.of(AtomMap.of_clip(Dictionary(), arrays), keyframes)
        return None


def _whole(picture: bytes) -> Image:
    return Picture(picture).whole


def _only(recording: Recording, windows: Flags) -> Recording:
    """With these windows, their atoms exactly as they were, and holes for the time of the keyframes that go."""
    clip, stamps = recording.clip, [keyframe.stamp for keyframe in recording.keyframes]
    kept, holes = np.flatnonzero(windows[: len(stamps)]).tolist(), dict(recording.holes)
    for before, after in zip([-1, *kept], [*kept, len(stamps)], strict=True):
        if after > before + 1:
            start = max(stamps[before + 1] - WINDOW, stamps[before]) if before >= 0 else clip.start - 1
            end = stamps[after] if after < len(stamps) else clip.held_until + 1
            holes[start] = max(end, holes.get(start, end))
    atoms, atom_map = AtomMap.of_clip(Dictionary(), recording.arrays).keep(windows)
    arrays = Dictionary.select(recording.arrays, atoms) | atom_map
    keyframes = [replace(recording.keyframes[n], thumbnail=b"") for n in kept]  # too little is left to reuse
    return replace(recording, keyframes=keyframes, arrays=arrays, holes=sorted(holes.items()))
