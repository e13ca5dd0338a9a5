"""Loads SigLIP when words are first used. That may take a long download, which no caller has to sit through."""

import logging
import math
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import TYPE_CHECKING

from rose_ros.errors import RoseError
from rose_ros.settings import Settings

if TYPE_CHECKING:
    from rose_ros.features.words.siglip import Siglip

PATIENCE_S = 40.0  # of callers whose own clients give up after a minute

log = logging.getLogger(__name__)


class Loader:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._lock = threading.Lock()
        self._attempt: Future[Siglip] | None = None
        self._percent: int | None = None  # downloaded
        self._closed = False

    def close(self) -> None:
        """Those who wait get an error."""
        self._closed = True

    def get(self, waiting: Callable[[], object] = bool, patience: float = math.inf) -> "Siglip":
        """Loading goes on if `waiting` raises or `patience` seconds pass. After a failure, each call tries anew."""
        with self._lock:
            if self._attempt is None or (self._attempt.done() and self._attempt.exception()):
                self._attempt, self._percent = Future(), None
                threading.Thread(target=self._load, args=[self._attempt], name="rose-words", daemon=True).start()
            attempt, deadline = self._attempt, time.monotonic() + patience
        while not wait([attempt], 0.2).done:
            waiting()
            if self._closed:
                raise RoseError("the search was ended by a shutdown")
            if time.monotonic() > deadline:
                state = "loaded" if self._percent in (None, 100) else f"downloaded ({self._percent} %)"
                raise RoseError(f"busy: the model for words is still being {state}; ask again later")
        return attempt.result()

    def _load(self, attempt: "Future[Siglip]") -> None:
        try:
            from rose_ros.features.words.siglip import Siglip

            attempt.set_result(Siglip(self._settings, self._tell))
        except Exception as error:
            attempt.set_exception(error)

    def _tell(self, done: float, total: int) -> None:
        before, self._percent = self._percent, int(100 * done / total)
        if before is None or before // 10 < self._percent // 10:
            log.warning("downloading the model for words, once: %d %% of %.0f MB", self._percent, total / 1e6)
