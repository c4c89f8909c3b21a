"""Whether a protocol keeps its model from one epoch to the next.

One that starts afresh still converges once the faults are over, so no final distance shows it. Nor
does the size of a setback, since right protocols have those too. But their x depends on the x that
the epoch began with. So the run is made twice, once with that x moved, and must come out otherwise.
"""

from collections.abc import AsyncIterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from netemu.agent import Node
from netemu.driver import Clock
from netemu.driver.reports import EpochBegan, Report, Sample
from netemu.engines.hooks import unhooked_generators
from netemu.engines.sim import simulate
from netemu.plan.plan import Plan
from netemu.testing.arrival import STAY, calm_from
from netemu.vectors import Vector

_YIELD = 2  # which one of an epoch is compared; the first may only repeat x0


class Restart(NamedTuple):
    """An agent, when after T₀ it began a later epoch, and the bytes of its x soon after."""

    agent: int
    time: int
    x: bytes


class _Seen(BaseException):
    """It ends the run. A driver would catch an `Exception`."""

    def __init__(self, restart: Restart | None) -> None:
        self.restart = restart


def forgetful_restart(plan: Plan) -> Restart | None:
    """The run's first new epoch, if the x that it was given made no difference to it."""
    if plan.method.protocol.averages:  # it must begin again from the agents' own vectors
        return None
    if plan.timing.clock is not Clock.VIRTUAL:
        return None
    restart = _first_restart(plan, shift=0)
    if restart and restart == _first_restart(plan, shift=1):
        return restart
    return None


def _first_restart(plan: Plan, shift: float) -> Restart | None:
    protocol = plan.method.protocol
    began: dict[int, int] = {}
    latest = plan.timing.start + calm_from(plan) + plan.timing.pace.end_of(STAY)

    def hear(report: Report) -> None:
        if isinstance(report, EpochBegan):
            began[report.agent] = report.time - plan.timing.start
        elif isinstance(report, Sample) and report.time > latest:
            raise _Seen(None)

    async def shifted(node: Node, **options: Any) -> AsyncIterator[Vector]:
        earlier = node.iteration
        if earlier:
            node.x0 = node.x0 + shift
        async for x in protocol.rule(node, **options):
            if earlier and node.iteration + 1 == earlier + _YIELD:
                raise _Seen(Restart(node.id, began[node.id], np.asarray(x).tobytes()))
            yield x

    probe = replace(protocol, rule=shifted)
    bundles = [replace(one, setup=replace(one.setup, protocol=probe)) for one in plan.bundles]
    try:
        with unhooked_generators():
            simulate(bundles, hear)
    except _Seen as seen:
        return seen.restart
    return None
