"""Pickling users' own code by value: elsewhere its module is missing, or in another state."""

import io
import pickle
import site
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

import cloudpickle

from netemu.driver import Bundle
from netemu.errors import InputError


class Carrier:
    """`imports` gathers the installed packages that its pickles will import when loaded."""

    def __init__(self, bundle: Bundle) -> None:
        self.imports: set[str] = set()
        loss = getattr(bundle.setup.objective, "loss", None)
        given = bundle.setup.protocol.rule, getattr(loss, "function", None)
        self._own = _own_modules({f.__module__ for f in given if isinstance(f, FunctionType)})

    def dumps(self, value: object) -> bytes:
        imports, file = self.imports, io.BytesIO()
        own = {module.__name__ for module in self._own}

        class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
            def reducer_override(self, part: Any) -> Any:
                if isinstance(part, ModuleType | FunctionType | type):
                    home = part.__name__ if isinstance(part, ModuleType) else part.__module__
                    if _foreign(str(home)) and own.isdisjoint(_and_parents(str(home))):
                        imports.add(str(home).partition(".")[0])
                return super().reducer_override(part)

        try:
            with _by_value(self._own):
                Pickler(file).dump(value)
        except (pickle.PicklingError, TypeError) as error:
            raise InputError(f"the protocol or objective cannot be sent: {error}") from None
        return file.getvalue()


def has_own_code(bundle: Bundle) -> bool:
    objective = bundle.setup.objective
    return (
        _foreign(bundle.setup.protocol.rule.__module__)
        or hasattr(getattr(objective, "loss", None), "function")
        or "torch" in getattr(objective, "modules", ())
    )


def _own_modules(named: set[str]) -> list[ModuleType]:
    """The packages of the `named` modules, and every module that no installer put in place."""
    sites: list[str | Path] = [
        *site.getsitepackages(),
        *(Path(entry).absolute() for entry in sys.path if any(Path(entry).glob("*.dist-info"))),
    ]
    packages = {name.partition(".")[0] for name in named}

    def is_own(name: str, file: str) -> bool:
        return name in packages or not any(map(Path(file).is_relative_to, sites))

    return [
        module
        for name, module in list(sys.modules.items())
        if _foreign(name) and type(module) is ModuleType and module.__name__ == name
        if (file := str(vars(module).get("__file__"))).endswith(".py") and is_own(name, file)
    ]


def _foreign(module: str) -> bool:
    top = module.partition(".")[0]
    return top != "netemu" and top not in sys.stdlib_module_names


def _and_parents(module: str) -> list[str]:
    return [module.rsplit(".", up)[0] for up in range(module.count(".") + 1)]


@contextmanager
def _by_value(modules: list[ModuleType]) -> Iterator[None]:
    already = cloudpickle.list_registry_pickle_by_value()
    added = [module for module in modules if module.__name__ not in already]
    for module in added:
        cloudpickle.register_pickle_by_value(module)
    try:
        yield
    finally:
        for module in added:
            cloudpickle.unregister_pickle_by_value(module)
