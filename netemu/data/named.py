"""Data sets by name: scikit-learn's bundled ones, and published ones, fetched once into a cache."""

import os
import tempfile
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from netemu.data.dataset import Dataset
from netemu.errors import InputError
from netemu.paths import user_path
from netemu.progress import share_bar

_LIBSVM = "https://www.csie.ntu.edu.tw/~cjlin/libsvmtools/datasets/binary"
_TIMEOUT_SECONDS = 20


@dataclass(frozen=True)
class Published:
    """Where a data set's files are, and how many training rows they hold."""

    site: str
    files: tuple[str, ...]
    rows: int


BUNDLED = {"breast-cancer": "load_breast_cancer", "digits": "load_digits"}
PUBLISHED = {
    "banknote": Published(
        "https://archive.ics.uci.edu/ml/machine-learning-databases/00267",
        ("data_banknote_authentication.txt",),
        1372,
    ),
    "a9a": Published(_LIBSVM, ("a9a",), 32561),
    "ijcnn1": Published(_LIBSVM, ("ijcnn1.bz2",), 49990),
    "mnist": Published(
        "https://ossci-datasets.s3.amazonaws.com/mnist",
        tuple(
            f"{part}-{content}-ubyte.gz"
            for part in ("train", "t10k")
            for content in ("images-idx3", "labels-idx1")
        ),
        60000,
    ),
}


def bundled(name: str) -> Any:
    """The pair (X, y)."""
    from sklearn import datasets

    return getattr(datasets, BUNDLED[name])(return_X_y=True)


def cached(name: str, read: Callable[[Path], Dataset]) -> Path:
    """The file or folder of a published set. A download is kept only if `read` finds it whole."""
    caches = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache")
    cache = user_path(os.environ.get("NETEMU_CACHE") or caches / "netemu")
    files, folder = PUBLISHED[name].files, cache / name
    if not all((folder / file).is_file() for file in files):
        try:
            folder.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(prefix=f".{name}-", dir=cache) as scratch:
                _fetch(name, Path(scratch), read)
                for file in files:
                    (Path(scratch) / file).replace(folder / file)
        except OSError as error:
            raise InputError(
                f"cannot write to {cache}: {error.strerror}; set NETEMU_CACHE to another folder"
            ) from None
    return _entry(name, folder)


def _entry(name: str, folder: Path) -> Path:
    files = PUBLISHED[name].files
    return folder / files[0] if len(files) == 1 else folder


def _fetch(name: str, folder: Path, read: Callable[[Path], Dataset]) -> None:
    from http.client import HTTPException

    published = PUBLISHED[name]
    site = (os.environ.get("NETEMU_MIRROR") or published.site).rstrip("/")
    advice = f"try again when online, or give the path of your own copy, such as ./{name}"
    for file in published.files:
        try:
            _download(f"{site}/{file}", folder / file)
        except (OSError, HTTPException, ValueError) as error:
            reason = getattr(error, "reason", error)
            raise InputError(f"cannot download {site}/{file}: {reason}; {advice}") from None
    with suppress(InputError):
        if read(_entry(name, folder)).training_rows == published.rows:
            return
    raise InputError(f"what {site} sent is not the {published.rows:,} rows of {name}; {advice}")


def _download(url: str, path: Path) -> None:
    from urllib.request import urlopen

    with (
        urlopen(url, timeout=_TIMEOUT_SECONDS) as response,
        path.open("wb") as file,
        share_bar(True, path.name) as show,
    ):
        total, done = int(response.headers.get("Content-Length") or 0), 0
        while chunk := response.read(2**16):
            done += file.write(chunk)
            if total:
                show(done / total, path.name)
        if done < total:
            raise OSError("the connection closed early")
