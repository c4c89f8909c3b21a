"""A protocol or objective from Python, as a run folder keeps it.

A pickle refers to netemu's classes and functions by the modules that defined them when it was
written. Those modules move, but the public names stay, so what is no longer in its place is looked
up among the public names. A pickle also holds bytecode, which only its own Python can run.
"""

import io
import pickle
import re
import sys
from importlib import import_module
from types import ModuleType
from typing import Any

from netemu import pickler

_PUBLIC_MODULES = ("netemu", "netemu.theory", "netemu.testing")
_PYTHON = f"{sys.version_info.major}.{sys.version_info.minor}"
# It follows the pickle's STOP, where `pickle.loads` does not read. Folders of format 1 have none.
_STAMP = re.compile(rb"\nPython (?P<version>\d+\.\d+)\n")


def dumps(code: object) -> bytes:
    """The object by value, with the version of Python that can load it."""
    pickled = pickler.dumps(code)
    return pickled + f"\nPython {_PYTHON}\n".encode()


def loads(content: bytes) -> object:
    """The object that this netemu or an earlier one stored. Loading it can run any code."""
    stamp = _STAMP.search(content[-32:])
    version = stamp["version"].decode() if stamp else _PYTHON
    if version != _PYTHON:  # its bytecode could crash the interpreter
        raise pickle.UnpicklingError(f"it needs Python {version}, and this is {_PYTHON}")
    return _Unpickler(io.BytesIO(content)).load()


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if module.startswith("cloudpickle") and name == "subimport":
            return _import_module
        try:
            return super().find_class(module, name)
        except (ModuleNotFoundError, AttributeError):
            if module.startswith("netemu."):
                for public in map(import_module, _PUBLIC_MODULES):
                    if hasattr(public, name):
                        return getattr(public, name)
            raise


def _import_module(name: str) -> ModuleType:
    """In place of cloudpickle's own importer: a module of netemu's that has gone becomes `netemu`.

    Such a module need not have been used. cloudpickle names `netemu.results` for any function
    that mentions both `netemu` and a variable called `results`.
    """
    try:
        return import_module(name)
    except ModuleNotFoundError as error:
        if not str(error.name).startswith("netemu."):
            raise
        return import_module("netemu")
