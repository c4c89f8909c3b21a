"""The data that was read last, for a process that makes one run after another from the same file.

Parsing a file can take as long as the run. What is kept is handed out only as a copy, and only
while the file is unchanged.
"""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from copy import deepcopy
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from netemu.data import NAMED
from netemu.data.dataset import Dataset, Reading
from netemu.data.load import load

_MOST_VALUES = 2**25  # that are kept: 256 MiB


@dataclass
class _Kept:
    key: object = None
    data: Dataset | None = None


_KEPT: ContextVar[_Kept | None] = ContextVar("kept", default=None)


@contextmanager
def keeping_last_read() -> Iterator[None]:
    """Within it, `load_again` keeps what it has read."""
    token = _KEPT.set(_Kept())
    try:
        yield
    finally:
        _KEPT.reset(token)


def load_again(source: Any, reading: Reading, agents: Sequence[str], test: Any) -> Dataset:
    """As `load`."""
    kept = _KEPT.get()
    versions = [_version(part) for part in (source, test) if part is not None]
    if kept is None or None in versions:
        return load(source, reading, agents, test)
    key = versions, reading
    if kept.data is None or kept.key != key:
        kept.data = None
        data = load(source, reading, agents, test)
        if data.features.size > _MOST_VALUES:
            return data
        kept.key, kept.data = key, data
    data = kept.data
    return replace(data, features=deepcopy(data.features), labels=deepcopy(data.labels))


def _version(source: Any) -> object:
    """What tells a file from any other, and from itself once changed. Folders have none."""
    if isinstance(source, str) and source in NAMED:
        return source
    if not (isinstance(source, str | os.PathLike) and os.path.isfile(source)):  # noqa: PTH113
        return None
    status = Path(source).stat()
    return source, status.st_ino, status.st_size, status.st_mtime_ns
