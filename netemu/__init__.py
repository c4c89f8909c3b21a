"""A network emulator for decentralized optimization over one-way, lossy links.

Start with `run`, which returns a `Result`, or `sweep`, which compares many runs. `load` reads the
folder of either, and `start` begins a run that you can break by hand. `protocol` and `Node` are for
writing a method of your own, `netemu.testing` for trying it under faults, and `netemu.theory` has
the papers' bounds.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from netemu import testing as testing
    from netemu import theory as theory
    from netemu.agent import Node, protocol
    from netemu.api import Interrupted, run, start
    from netemu.errors import InputError
    from netemu.live.background import Run
    from netemu.loading import load
    from netemu.result import Result
    from netemu.sweeps.api import sweep
    from netemu.sweeps.result import Sweep
    from netemu.vectors import Vector

__all__ = [
    "InputError",
    "Interrupted",
    "Node",
    "Result",
    "Run",
    "Sweep",
    "Vector",
    "load",
    "protocol",
    "run",
    "start",
    "sweep",
]

# Imported on first use, so that neither an agent's process nor `netemu --help` pays for the rest.
_HOMES = {
    "InputError": "errors",
    "Interrupted": "api",
    "Node": "agent",
    "Result": "result",
    "Run": "live.background",
    "Sweep": "sweeps.result",
    "Vector": "vectors",
    "load": "loading",
    "protocol": "agent",
    "run": "api",
    "start": "api",
    "sweep": "sweeps.api",
}
_SUBMODULES = ("testing", "theory")


def __getattr__(name: str) -> Any:
    if name in _SUBMODULES:
        return import_module(f"netemu.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'netemu' has no attribute {name!r}")
    return getattr(import_module(f"netemu.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, *_SUBMODULES]
