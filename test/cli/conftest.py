import shutil

import PIL.Image
import pytest

from rose_ros import Rose
from rose_ros.demo import footage


@pytest.fixture(scope="package")
def prepared(tmp_path_factory, videos):
    folder = tmp_path_factory.mktemp("cli")
    photos = {"cup": footage.thing("cup"), "cat": footage.thing("cat"), "desk": footage.scene("table")}
    for name, image in (photos | {"cup-side": photos["cup"][:, ::-1]}).items():
        PIL.Image.fromarray(image).save(folder / f"{name}.jpg", quality=95)
    with Rose(folder / "full", robot="r2") as rose:
        rose.index(list(videos.values()))
    return folder


@pytest.fixture
def desk(prepared, tmp_path, monkeypatch):
    """The working folder: photos, and `full`, a memory of the three videos."""
    monkeypatch.chdir(shutil.copytree(prepared, tmp_path / "desk"))
    return tmp_path / "desk"
