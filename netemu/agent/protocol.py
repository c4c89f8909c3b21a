"""How a protocol declares what it needs."""

import inspect
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, TypedDict, Unpack, get_args, overload

from netemu.vectors import Vector
from netemu.weights import Matrix

Rule = Callable[..., AsyncIterator[Vector]]


@dataclass(frozen=True)
class Protocol:
    """An async generator `rule(node, **options)` that yields x once an iteration.

    The other fields are the keywords of `protocol`, which explains them.
    """

    rule: Rule
    tolerates_loss: bool = False
    matrix: Matrix = "A"
    averages: bool = False
    local: bool = False
    separable: bool = False
    varying: bool = True
    proximal: bool = False
    stacks: bool = False

    def __post_init__(self) -> None:
        if not inspect.isasyncgenfunction(self.rule):
            raise TypeError("a protocol is an `async def` that yields x once an iteration")
        if self.matrix not in get_args(Matrix):
            raise TypeError(f"matrix is one of {get_args(Matrix)}, not {self.matrix!r}")

    @property
    def name(self) -> str:
        """The function's name, with hyphens for underscores."""
        return getattr(self.rule, "__name__", "protocol").replace("_", "-")

    def __call__(self, *args: Any, **options: Any) -> AsyncIterator[Vector]:
        return self.rule(*args, **options)


class Traits(TypedDict, total=False):
    """The keywords of `protocol`."""

    tolerates_loss: bool
    matrix: Matrix
    averages: bool
    local: bool
    separable: bool
    varying: bool
    proximal: bool
    stacks: bool


@overload
def protocol(rule: Rule, /, **traits: Unpack[Traits]) -> Protocol: ...
@overload
def protocol(**traits: Unpack[Traits]) -> Callable[[Rule], Protocol]: ...
def protocol(
    rule: Rule | None = None, /, **traits: Unpack[Traits]
) -> Protocol | Callable[[Rule], Protocol]:
    """Declare what a protocol needs. It decorates an async generator that takes a `Node`.

        @netemu.protocol(tolerates_loss=True, matrix="W")
        async def descent(node):
            x = node.x0
            for k in itertools.count():
                x = await node.average(x - node.step(k) * node.gradient(x))
                yield x

    Args:
        tolerates_loss: It stays right when messages are lost or late. If not, it gets sync pacing.
        matrix: What it mixes with: "A", "W", "symmetric-W", "psd-W", "push-pull" (A, and column
            weights), or "two-way" (A, on a graph whose links all go both ways).
        averages: It averages the agents' own vectors, and takes no gradient and no step.
        local: It reads nothing from the map, so a run without faults can skip the flood.
        separable: It treats each coordinate alone, so long messages can travel in slices, and
            many steps can be tried in one run.
        varying: It stays right under `topology.varying`, where its matrix keeps changing.
        proximal: It calls `prox`, so it can take a problem with a non-smooth term.
        stacks: It is also right on arrays with a row for each agent, so the `arrays` engine can
            run it. That is checked before the run.
    """
    if rule is None:
        return partial(Protocol, **traits)
    return Protocol(rule, **traits)
