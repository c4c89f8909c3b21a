"""Whether every agent has its map by T₀, as this engine takes for granted.

Where messages are lost or late, that is down to chance. So discovery alone is played through on
`sim`, over the run's own links and with their own draws.
"""

from collections.abc import AsyncIterator
from dataclasses import replace

import numpy as np

from netemu.agent import Node, Pacing, Steps
from netemu.driver import Report
from netemu.driver.reports import EpochBegan
from netemu.engines.sim import simulate
from netemu.objectives.loss import Gradient
from netemu.plan.draft import Draft
from netemu.vectors import Vector

_MOST_PLAYED = 100_000  # messages of discovery, which take about a second


class _Flat:
    """An objective that costs nothing."""

    x0 = np.zeros(1)

    def sampler(self, rng: np.random.Generator) -> Gradient:
        return np.zeros_like


async def _idle(node: Node) -> AsyncIterator[Vector]:
    while True:
        yield await node.average(node.x0)


def finds_late_start(draft: Draft) -> bool:
    """Whether some agent of `sim` would begin after T₀. A long discovery is not played."""
    discovery, network = draft.discovery, draft.network
    by_chance = draft.pacing is Pacing.ASYNC and not all(m.steady for m in network.distinct_models)
    messages = len(network.models) * (discovery.start // discovery.period)
    if discovery.depth == "row" or not by_chance or messages > _MOST_PLAYED:
        return False
    length = {"iterations": None, "duration": 1}  # a nanosecond past T₀
    brief = replace(
        draft,
        scenario=draft.scenario.model_copy(update=length),
        method=replace(
            draft.method, protocol=replace(draft.method.protocol, rule=_idle), options={}
        ),
    )
    size = network.map.size
    reports: list[Report] = []
    bundles = brief.bundles([""] * size, [_Flat()] * size, Steps(1.0), brief.timing.sampling)
    simulate(bundles, reports.append)
    began = [report.time for report in reports if isinstance(report, EpochBegan)]
    return began != [discovery.start] * size
