"""The Python API: a memory with the pipeline that fills and searches it.

What searches is imported when it is first used, so that commands which only list or edit start sooner.
"""

from __future__ import annotations

import math
import threading
from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rose_ros.errors import RoseError
from rose_ros.features import verifies
from rose_ros.features.protocol import Query
from rose_ros.features.words.loader import Loader
from rose_ros.features.words.text import plain
from rose_ros.limits import MAX_NAME_LENGTH, MAX_TOP_K, MAX_VIEWS
from rose_ros.memory import Memory, Taught
from rose_ros.memory.objects import key_of
from rose_ros.records import EVERYTHING, Answer, Clip, Example, Match, Progress, Scope
from rose_ros.search.references import Reference
from rose_ros.settings import Settings

if TYPE_CHECKING:
    from rose_ros.recording import files
    from rose_ros.recording.pipeline import Pipeline
    from rose_ros.search.evidence import Report as Reporter
    from rose_ros.search.searcher import Searcher
    from rose_ros.search.teaching import Lessons
    from rose_ros.search.views import Views

Matches = Match | str | Sequence[Match | str]
LOADING = Progress("loading", 0, 0.0)
TAUGHT_NOTE = "this is the object that was taught under that name"


class Rose:
    """`Rose(folder, threads=2)` takes any field of Settings. The network is loaded when first needed."""

    def __init__(self, memory: str | Path = Settings.memory, **settings: Any) -> None:
        self.settings = Settings(memory=str(memory), **settings)
        self.memory = Memory(self.settings.folder, self.settings)
        self._searcher: Searcher | None = None
        self._words = Loader(self.settings)
        self._loading = threading.Lock()

    @classmethod
    def open(cls, settings: Settings) -> Rose:
        return cls(**asdict(settings))

    def close(self) -> None:
        self._words.close()
        self._words = Loader(self.settings)
        if self._searcher:
            self._searcher.close()
            self._searcher = None
        self.memory.close()

    def __enter__(self) -> Rose:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def pipeline(self) -> Pipeline:
        return self._load().pipeline

    def index(
        self,
        paths: str | Path | Sequence[str | Path],
        topics: Sequence[str] = (),
        progress: files.Progress | None = None,
        ray: str | None = None,
    ) -> files.Report:
        """Adds videos, folders of images and bags. A file that fails is named in the report, and the rest go on."""
        from rose_ros.recording import files

        searcher = self._load()
        report = files.index(self.memory, searcher.pipeline, self.settings, paths, topics, progress, ray)
        searcher.ranker.maintain()
        return report

    def search(
        self,
        views: Views = (),
        *,
        name: str = "",
        text: str = "",
        scope: Scope = EVERYTHING,
        top_k: int = 10,
        latest: bool = False,
        min_confidence: float | None = None,
        progress: Reporter = bool,
    ) -> Answer:
        """Was the object in `views` (files, RGB arrays or Photos) seen, or the one taught as `name`, or a thing that
        `text` describes in English? A text that is a taught name means that object.

        With `latest`, the clips in which it was seen come newest first. `progress` may raise to end the search.
        """
        from rose_ros.search.searcher import Request
        from rose_ros.search.views import listed, load_views

        if (given := sum(map(bool, (listed(views), name, text)))) != 1:
            raise RoseError("give an image of the object, its name or a text" + ", and only one of those" * bool(given))
        if not 1 <= top_k <= MAX_TOP_K:
            raise RoseError(f"top_k is {top_k}; it must be from 1 to {MAX_TOP_K}")
        needed = (self.settings if min_confidence is None else Settings(min_confidence=min_confidence)).min_confidence
        request = Request(self.memory.resolve(scope), top_k, latest, needed, progress)
        taught = text if text and self._is_name(text) else name
        subject = Query.from_arrays(self.memory.objects.get(taught)) if taught else text or load_views(views)
        if not self.memory.clips(limit=1):
            return Answer("unknown", f"unknown: the memory {self.memory.folder} is empty")
        searcher = self._load()
        if isinstance(subject, str):
            from rose_ros.features.words.phrase import Phrase

            return searcher.search(Phrase(self._words.get(partial(progress, LOADING)), subject), request)
        query = subject if isinstance(subject, Query) else searcher.pipeline.front_end.query(subject)
        answer = searcher.search(query, request)
        return replace(answer, message=f"{answer.message}; {TAUGHT_NOTE}") if text else answer

    def load_words(self, text: str, progress: Reporter = bool, patience: float = math.inf) -> None:
        """Loads the model for words if a search for `text` would, as that does by itself. After `patience` seconds it
        raises, and loading goes on."""
        if not self._is_name(text) and self.memory.clips(limit=1):
            self._words.get(partial(progress, LOADING), patience)

    def teach(self, name: str, views: Views = (), replace: bool = False, *, matches: Matches = ()) -> None:
        """Keeps the object's features, but no pixels, under `name`: from photos, from matches of an answer (or their
        IDs), or both. A known name gains these views, unless they are to `replace` all that it was taught."""
        from rose_ros.search.teaching import Lessons
        from rose_ros.search.views import listed, load_views

        key_of(name)
        references, objects = _references(matches), self.memory.objects
        found = {one: load_views(one.view(self.memory)) for one in references}
        photos, pipeline = load_views(views) if listed(views) or not found else [], self.pipeline
        self.memory.adopt(pipeline.identity)
        known = objects.get(name) if not replace and objects.has(name) else {}
        lessons = Lessons(self.memory, lambda: pipeline.front_end, known)
        if photos:
            lessons.add(photos)
        for reference, view in found.items():
            lessons.add(view, reference)
        lessons.save(name)

    def reject(self, name: str, matches: Matches) -> None:
        """These matches are not the taught object, and nor from now on is what looks more like them than like it."""
        if not (references := _references(matches)):
            raise RoseError("give a match to reject")
        lessons = self._lessons(name)
        for reference in references:
            lessons.reject(reference)
        lessons.save(name)

    def examples(self, name: str) -> list[Example]:
        """What a name was taught: its views, then the look-alikes that were rejected."""
        return self._lessons(name).examples()

    def watch(self, name: str, on: bool = True, stream: bool = False) -> None:
        """Has the memory's recorders announce a taught object on sight, and with `stream` while it stays in view."""
        if on:
            self._need_second_look("a watch")
        self.memory.objects.watch(name, on, stream)

    def objects(self) -> list[Taught]:
        return self.memory.objects.list()

    def remove(self, name: str) -> None:
        self.memory.objects.remove(name)

    def clips(self, scope: Scope = EVERYTHING, limit: int | None = None) -> list[Clip]:
        return self.memory.clips(scope, limit)

    def forget(
        self, ids: Sequence[str] = (), scope: Scope = EVERYTHING, everything: bool = False, dry_run: bool = False
    ) -> tuple[int, int]:
        """Wipes the clips that match both `ids` and `scope`, or only counts them. Returns how many go and stay."""
        count = (self.memory.forgetting.count if dry_run else self.memory.forget)(ids, scope, everything)
        if searcher := self._searcher:
            searcher.drop_forgotten()
        return count, self.memory.usage()[0] - (count if dry_run else 0)

    def keep_up(self) -> None:
        """Brings a large memory's index up to date in the background. Searches do so too; this is for idle hours."""
        (searcher := self._load()).drop_forgotten()
        searcher.ranker.keep_up()

    def _is_name(self, text: str) -> bool:
        """Or else a phrase that can be searched for."""
        if text.strip() and len(text) <= MAX_NAME_LENGTH and self.memory.objects.has(text):
            return True
        plain(text)
        self._need_second_look("a search in words")
        return False

    def _need_second_look(self, purpose: str) -> None:
        if (identity := self.memory.identity) and not verifies(identity.preset):
            raise RoseError(f"{purpose} needs the second look, which this memory's preset, {identity.preset}, lacks")

    def _lessons(self, name: str) -> Lessons:
        from rose_ros.search.teaching import Lessons

        arrays = self.memory.objects.get(name)
        self._need_second_look("rejecting a match or showing an object")
        return Lessons(self.memory, lambda: self.pipeline.front_end, arrays)

    def _load(self) -> Searcher:
        from rose_ros.recording.pipeline import Pipeline
        from rose_ros.search.searcher import Searcher

        with self._loading:
            identity = self.memory.identity
            # A search node may be up before the recorder has said what the memory is made with.
            if self._searcher is None or identity not in (None, self._searcher.pipeline.identity):
                pipeline = Pipeline(self.settings, identity)
                self.memory.verify(pipeline.identity)
                self._searcher = Searcher(self.memory, pipeline)
            return self._searcher


def _references(matches: Matches) -> list[Reference]:
    given = [matches] if isinstance(matches, (Match, str)) else matches
    if len(given) > MAX_VIEWS:
        raise RoseError(f"{len(given)} matches were given; the most at once is {MAX_VIEWS}")
    return list(map(Reference.parse, given))
