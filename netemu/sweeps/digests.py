"""Digests of a sweep's settings, by which a folder is known to belong to the same sweep.

What counts is content: a file's bytes and not its path, and a function's code with the values that
it uses. A pickle would not do, since its bytes differ from one process to the next.
"""

import copyreg
import hashlib
import os
import sys
import sysconfig
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any, TypeGuard

import numpy as np
from pydantic import BaseModel

from netemu.result import Result
from netemu.runfolder.layout import FINAL
from netemu.scenario.code import is_code
from netemu.scenario.fields import Table
from netemu.scenario.model import Accuracy, Scenario
from netemu.scenario.settings import TABLES
from netemu.sweeps.cells import PlannedCell

_LIBRARIES = [sysconfig.get_path(kind) for kind in ("stdlib", "purelib", "platlib")]
_PICKLE_PROTOCOL = 4
_PLAIN = {type(None), bool, int, float, complex, str}


def digests(cells: Sequence[PlannedCell]) -> dict[str, str]:
    """For each dotted key that some cell sets, one digest of its values in all the cells."""
    hashes: dict[str, Any] = {}
    digester = _Digester()
    for number, cell in enumerate(cells):
        for key, value in _settings(cell.scenario):
            if key not in hashes:
                hashes[key] = hashlib.sha256()
            hashes[key].update(b"%d:" % number + digester.of_setting(key, value))
    return {key: running.hexdigest() for key, running in hashes.items()}


def _settings(scenario: Scenario) -> Iterator[tuple[str, object]]:
    for name, value in scenario:
        if name in TABLES:
            yield from ((f"{name}.{key}", inner) for key, inner in value if inner is not None)
        elif value is not None:
            yield name, value


class _Digester:
    """It reads each object and each file once, however many cells share it."""

    def __init__(self) -> None:
        self._known: dict[int, bytes] = {}  # by id
        self._held: list[object] = []  # so that no id is used again
        self._of_path = cache(_of_path)

    def of_setting(self, key: str, value: object) -> bytes:
        """A scenario's paths are absolute, which tells them from other text."""
        if _may_hold_paths(value):
            return self.of([self.of_setting(key, part) for part in value])
        if not isinstance(value, str | Path) or not Path(value).is_absolute():
            try:
                return self.of(value)
            except Exception:  # it cannot be shown to be the same, so it is taken to differ
                return os.urandom(32)
        path, function = str(value), ""
        if is_code(path) and ".py:" in path:
            path, _, function = path.rpartition(":")
        with suppress(OSError, ValueError):  # the cell will be refused, with the reason
            if key == "start" and Path(path).is_dir():
                return self._of_path(Path(path, FINAL))
            return self._of_path(Path(path)) + function.encode()
        return self.of(str(value))

    def of(self, value: object) -> bytes:
        if isinstance(value, Accuracy):
            return self.of(str(value))
        if type(value) in _PLAIN:
            return hashlib.sha256(ascii(value).encode()).digest()
        if isinstance(value, bytes | bytearray | memoryview):
            return hashlib.sha256(value).digest()
        if id(value) not in self._known:
            self._held.append(value)
            self._known[id(value)] = b"a cycle"
            parts = [self.of(part) for part in _parts(value)]
            if isinstance(value, set | frozenset):
                parts.sort()
            self._known[id(value)] = hashlib.sha256(b"".join(parts)).digest()
        return self._known[id(value)]


def _may_hold_paths(value: object) -> TypeGuard[Iterable[object]]:
    """Such as a list of graphs, an override, or one of its pairs of a key and a value."""
    if isinstance(value, list | tuple):
        return any(isinstance(item, str | Table) for item in value)
    return isinstance(value, Table)


def _of_path(path: Path) -> bytes:
    if path.is_dir():
        files = sorted(file for file in path.glob("[!.]*") if file.is_file())
        return b"".join(bytes(file.relative_to(path)) + _of_path(file) for file in files)
    with path.open("rb") as content:
        return hashlib.file_digest(content, "sha256").digest()


def _parts(value: Any) -> Sequence[object]:
    """What makes the value what it is. Caches, addresses and line numbers are no part of that."""
    if isinstance(value, list | tuple) and set(map(type, value)) <= _PLAIN:
        return [ascii(list(value))]  # far quicker than a digest of each
    if isinstance(value, list | tuple | set | frozenset):
        return list(value)
    if isinstance(value, Mapping):
        return list(value.items())
    if isinstance(value, BaseModel):
        return [(key, inner) for key, inner in value if inner is not None]
    if isinstance(value, ModuleType | CodeType | FunctionType | type):
        return _parts_of_code(value)
    if isinstance(value, Result):
        return [value.x, value.nodes]
    if hasattr(value, "adjacency"):  # a NetworkX graph
        return [value.is_directed(), list(value.nodes(data=True)), list(value.edges(data=True))]
    if hasattr(value, "tocoo"):  # a sparse matrix
        entries = value.tocoo()
        return [entries.shape, entries.row, entries.col, entries.data]
    if hasattr(value, "iloc") and hasattr(value, "columns"):  # a data frame
        return list(value.items())
    if hasattr(value, "__array__"):  # also a column or a tensor
        array = np.asarray(value.detach() if hasattr(value, "detach") else value)
        content = array.ravel().tolist() if array.dtype.hasobject else _digest_of(array)
        return [str(array.dtype), array.shape, content]
    return _reduced(value)


def _digest_of(array: Any) -> str:
    return hashlib.sha256(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data).hexdigest()


def _parts_of_code(code: Any) -> Sequence[object]:
    if isinstance(code, CodeType):
        return [code.co_code, code.co_consts, code.co_names, code.co_varnames]
    if isinstance(code, ModuleType):
        own = _is_users(code.__name__) and getattr(code, "__file__", None)
        return [code.__name__, _of_path(Path(own)) if own and Path(own).is_file() else None]
    cells = code.__closure__ if isinstance(code, FunctionType) else None
    closure = [_content(cell) for cell in cells or ()]
    if not _is_users(code.__module__):
        return [code.__module__, code.__qualname__, closure]
    if isinstance(code, type):
        members = {k: v for k, v in vars(code).items() if callable(v) or not k.startswith("_")}
        return [code.__name__, code.__bases__, members]
    names = sorted(_names_in(code.__code__) & code.__globals__.keys())
    used = [code.__globals__[name] for name in names]
    return [code.__code__, code.__defaults__, code.__kwdefaults__, closure, used]


def _content(cell: Any) -> object:
    try:
        return cell.cell_contents
    except ValueError:  # a variable that was never assigned
        return None


def _names_in(code: CodeType) -> set[str]:
    inner = [_names_in(constant) for constant in code.co_consts if isinstance(constant, CodeType)]
    return set(code.co_names).union(*inner)


def _is_users(name: str | None) -> bool:
    """Whether the module of this name is neither netemu's nor installed."""
    package, _, _ = str(name).partition(".")
    if package == "netemu" or package in sys.stdlib_module_names:
        return False
    file = getattr(sys.modules.get(package), "__file__", None)
    if package == "__main__" or not file:
        return True
    return "site-packages" not in file and not file.startswith(tuple(_LIBRARIES))


def _reduced(value: Any) -> Sequence[object]:
    """Any other object, taken apart as pickle would."""
    reducer: Any = copyreg.dispatch_table.get(type(value))
    try:
        reduced = reducer(value) if reducer else value.__reduce_ex__(_PICKLE_PROTOCOL)
    except Exception:  # such as a lock or a property
        return [type(value), getattr(value, "fget", None), getattr(value, "__func__", None)]
    if isinstance(reduced, str):
        return [reduced]
    return [list(part) if isinstance(part, Iterator) else part for part in reduced]
