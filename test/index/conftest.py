import shutil
from dataclasses import dataclass

import pytest

from rose_ros.index import shortlist
from rose_ros.memory import Memory, rows
from rose_ros.records import Identity
from rose_ros.search.ranking import Ranker

from .made_clips import CLIPS, MODEL, recording


@dataclass
class Counting:
    scored: int = 0
    atoms = MODEL.atoms

    def errors(self, clips, parts):
        self.scored += len(clips)
        return MODEL.errors(clips, parts)


@pytest.fixture(scope="module", autouse=True)
def small_files():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(shortlist, "FILE_CLIPS", 250)
        yield


@pytest.fixture(scope="module")
def recordings():
    """Clips 7, 207 and 407 show the same."""
    return [recording(n, like=7 if n % 200 == 7 else None) for n in range(CLIPS)]


@pytest.fixture(scope="module")
def original(tmp_path_factory, recordings, small_files):
    with Memory(tmp_path_factory.mktemp("large")) as memory:
        memory.adopt(Identity("default", "dictionary", "test"))
        with memory.database.write() as db:
            for one in recordings:
                rows.write(db, one, 1_700_000_000)
        Ranker(memory, MODEL).maintain()
    return memory.folder


@pytest.fixture
def memory(original, tmp_path):
    with Memory(shutil.copytree(original, tmp_path / "memory")) as memory:
        yield memory


@pytest.fixture
def model():
    return Counting()


@pytest.fixture
def ranker(memory, model):
    ranker = Ranker(memory, model)
    yield ranker
    ranker.close()
