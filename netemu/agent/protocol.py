"""How a protocol declares what it needs."""

import inspect
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass
from typing import Any, get_args, overload

from netemu.vectors import Vector
from netemu.weights import Matrix

Rule = Callable[..., AsyncIterator[Vector]]


@dataclass(frozen=True)
class Protocol:
    """An async generator `rule(node, **options)` that yields x once an iteration.

    tolerates_loss: it stays right when messages are lost or late. If not, it gets sync pacing.
    matrix: what it mixes with: "A", "W", "psd-W", or "push-pull" (A, and column weights).
    averages: it averages the agents' own vectors, and takes no gradient and no step.
    local: it reads nothing from the map, so a run without faults can skip the flood.
    separable: it treats each coordinate alone, so many steps can be tried in one run.
    varying: it allows `topology.varying`, a new W each iteration.
    """

    rule: Rule
    tolerates_loss: bool = False
    matrix: Matrix = "A"
    averages: bool = False
    local: bool = False
    separable: bool = False
    varying: bool = False

    def __post_init__(self) -> None:
        if not inspect.isasyncgenfunction(self.rule):
            raise TypeError("a protocol is an `async def` that yields x once an iteration")
        if self.matrix not in get_args(Matrix):
            raise TypeError(f"matrix is one of {get_args(Matrix)}, not {self.matrix!r}")

    @property
    def name(self) -> str:
        return getattr(self.rule, "__name__", "protocol").replace("_", "-")

    def __call__(self, *args: Any, **options: Any) -> AsyncIterator[Vector]:
        return self.rule(*args, **options)


@overload
def protocol(rule: Rule, /) -> Protocol: ...
@overload
def protocol(**traits: Any) -> Callable[[Rule], Protocol]: ...
def protocol(rule: Rule | None = None, /, **traits: Any) -> Protocol | Callable[[Rule], Protocol]:
    """Make a `Protocol` of the decorated function; the keywords are its fields."""
    return Protocol(rule, **traits) if rule else lambda rule: Protocol(rule, **traits)
