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
from netemu.pickler import Pickler, dumps


class CodePickler:
    """Pickles anything of the run that `bundle` is from, with the user's modules inside.

    `imports` gathers the installed packages that its pickles will import when loaded.
    """

    def __init__(self, bundle: Bundle) -> None:
        self.imports: set[str] = set()
        loss = getattr(bundle.setup.objective, "loss", None)
        setup = bundle.setup
        given = setup.protocol.rule, setup.schedule.function, getattr(loss, "function", None)
        homes = {code.__module__ for code in given if isinstance(code, FunctionType)}
        self._own_modules = _own_modules(homes)

    def dumps(self, value: object) -> bytes:
        """Raise InputError if the user's code holds something that cannot be pickled."""
        file = io.BytesIO()
        pickler = _ImportNotingPickler(file)
        try:
            with _by_value(self._own_modules):
                pickler.dump(value)
        except (pickle.PicklingError, TypeError) as error:
            raise InputError(f"the protocol or objective cannot be sent: {error}") from None
        own = {module.__name__ for module in self._own_modules}
        for module in pickler.modules:
            if _is_foreign(module) and own.isdisjoint(_with_parents(module)):
                self.imports.add(_package_of(module))
        return file.getvalue()


def dumps_with_own_code(value: object) -> bytes:
    """As `cloudpickle.dumps`, with every module that no installer put in place inside."""
    with _by_value(_own_modules(set())):
        return dumps(value)


class _ImportNotingPickler(Pickler):
    """`modules` are the homes of the modules, functions and classes that it has met."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.modules: set[str] = set()

    def reducer_override(self, part: Any) -> Any:
        if isinstance(part, ModuleType):
            self.modules.add(part.__name__)
        elif isinstance(part, FunctionType | type):
            self.modules.add(str(part.__module__))
        return super().reducer_override(part)


def has_own_code(bundle: Bundle) -> bool:
    """Whether any code of the run is the user's. If not, plain pickling is quicker."""
    objective = bundle.setup.objective
    return (
        _is_foreign(bundle.setup.protocol.rule.__module__)
        or bundle.setup.schedule.function is not None
        or hasattr(getattr(objective, "loss", None), "function")
        or "torch" in getattr(objective, "modules", ())
    )


def _own_modules(named: set[str]) -> list[ModuleType]:
    """The packages of the `named` modules, and every module that no installer put in place."""
    sites: list[str | Path] = [
        *site.getsitepackages(),
        *(Path(entry).absolute() for entry in sys.path if any(Path(entry).glob("*.dist-info"))),
    ]
    packages = {_package_of(name) for name in named}
    own = []
    for name, module in list(sys.modules.items()):
        if not _is_foreign(name) or type(module) is not ModuleType or module.__name__ != name:
            continue
        file = str(vars(module).get("__file__"))
        if not file.endswith(".py"):
            continue
        if name in packages or not any(map(Path(file).is_relative_to, sites)):
            own.append(module)
    return own


def _package_of(module: str) -> str:
    package, _, _ = module.partition(".")
    return package


def _is_foreign(module: str) -> bool:
    """Whether it is neither netemu's nor the standard library's."""
    package = _package_of(module)
    return package != "netemu" and package not in sys.stdlib_module_names


def _with_parents(module: str) -> list[str]:
    names = module.split(".")
    return [".".join(names[: depth + 1]) for depth in range(len(names))]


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
