"""The Python API: a memory with the pipeline that fills and searches it."""

import threading
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rose_ros.errors import RoseError
from rose_ros.features import verifies
from rose_ros.features.protocol import Query
from rose_ros.limits import MAX_TOP_K
from rose_ros.memory import Memory, Taught
from rose_ros.memory.objects import key_of
from rose_ros.recording.pipeline import Pipeline
from rose_ros.records import EVERYTHING, Answer, Clip, Scope
from rose_ros.search.evidence import Report as Reporter
from rose_ros.search.searcher import Request, Searcher
from rose_ros.search.views import Views, listed, load_views
from rose_ros.settings import Settings

if TYPE_CHECKING:
    from rose_ros.recording.files import Progress, Report


class Rose:
    """`Rose(folder, threads=2)` takes any field of Settings. The network is loaded when first needed."""

    def __init__(self, memory: str | Path = Settings.memory, **settings: Any) -> None:
        self.settings = Settings(memory=str(memory), **settings)
        self.memory = Memory(self.settings.folder, self.settings)
        self._searcher: Searcher | None = None
        self._loading = threading.Lock()

    @classmethod
    def open(cls, settings: Settings) -> "Rose":
        return cls(**asdict(settings))

    def close(self) -> None:
        if self._searcher:
            self._searcher.close()
            self._searcher = None
        self.memory.close()

    def __enter__(self) -> "Rose":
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
        progress: "Progress | None" = None,
        ray: str | None = None,
    ) -> "Report":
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
        scope: Scope = EVERYTHING,
        top_k: int = 10,
        latest: bool = False,
        min_confidence: float | None = None,
        progress: Reporter = bool,
    ) -> Answer:
        """Was the object in `views` (files, RGB arrays or Photos), or the one taught as `name`, seen?

        With `latest`, the clips in which it was seen come newest first. `progress` may raise to end the search.
        """
        if bool(name) == bool(listed(views)):
            raise RoseError("give either an image of the object or its name" + (", not both" if name else ""))
        if not 1 <= top_k <= MAX_TOP_K:
            raise RoseError(f"top_k is {top_k}; it must be from 1 to {MAX_TOP_K}")
        needed = (self.settings if min_confidence is None else Settings(min_confidence=min_confidence)).min_confidence
        scope = self.memory.resolve(scope)
        subject = Query.from_arrays(self.memory.objects.get(name)) if name else load_views(views)
        if not self.memory.clips(limit=1):
            return Answer("unknown", f"unknown: the memory {self.memory.folder} is empty")
        searcher = self._load()
        query = subject if isinstance(subject, Query) else searcher.pipeline.front_end.query(subject)
        return searcher.search(query, Request(scope, top_k, latest, needed, progress))

    def teach(self, name: str, views: Views, replace: bool = False) -> None:
        """Keeps the object's features, but no pixels, under `name`. A known name gains these views, unless they are to
        `replace` its own."""
        key_of(name)
        photos, pipeline, objects = load_views(views), self.pipeline, self.memory.objects
        self.memory.adopt(pipeline.identity)
        query = pipeline.front_end.query(photos)
        if not replace and objects.has(name):
            query = pipeline.front_end.join(Query.from_arrays(objects.get(name)), query)
        objects.put(name, query.to_arrays())

    def watch(self, name: str, on: bool = True, stream: bool = False) -> None:
        """Has the memory's recorders announce a taught object on sight, and with `stream` while it stays in view."""
        if on and (identity := self.memory.identity) and not verifies(identity.preset):
            raise RoseError(f"a watch needs the second look, which this memory's preset, {identity.preset}, lacks")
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
        return count, self.memory.usage()[0] - (count if dry_run else 0)

    def keep_up(self) -> None:
        """Brings a large memory's index up to date in the background. Searches do so too; this is for idle hours."""
        self._load().ranker.keep_up()

    def _load(self) -> Searcher:
        with self._loading:
            identity = self.memory.identity
            # A search node may be up before the recorder has said what the memory is made with.
            if self._searcher is None or identity not in (None, self._searcher.pipeline.identity):
                pipeline = Pipeline(self.settings, identity)
                self.memory.verify(pipeline.identity)
                self._searcher = Searcher(self.memory, pipeline)
            return self._searcher
