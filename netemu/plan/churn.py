"""Agents that come and go, by a table or at random. Each absence becomes a fault."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from netemu import limits
from netemu.errors import InputError
from netemu.faults import Fault
from netemu.faults.churn import Absence, Replacement
from netemu.plan.draft import Draft
from netemu.plan.network import Names
from netemu.scenario.agents import ChurnTable
from netemu.topology import Graph
from netemu.units import NEVER

# Absences are drawn until an agent has been present for this many times the work that it may have
# to do. Each agent has its own stream, so a longer run begins with the same ones.
_SPARE_TIME = 4
_MOST_ABSENCES = 1_000_000


class _Away(NamedTuple):
    agent: int
    at: int
    until: int


def churn_faults(draft: Draft, graph: Graph) -> list[Fault]:
    """One for each time that an agent is away, in order of time."""
    churn = draft.scenario.agents.churn
    if churn is None:
        return []
    spans = _at_random(churn, draft, graph) if churn.table is None else _by_table(churn, graph)
    kind = Absence if churn.state == "kept" else Replacement
    return [
        kind(at, until, frozenset([agent]), named=(graph.names[agent],))
        for agent, at, until in sorted(spans, key=lambda span: (span.at, span.agent))
    ]


def _at_random(churn: ChurnTable, draft: Draft, graph: Graph) -> Iterator[_Away]:
    """Stays and absences take turns, each with an exponential length."""
    assert churn.stay and churn.away
    names, timing = Names(graph, ()), draft.timing
    agents = {names.agent(name, "agents.churn") for name in churn.nodes or graph.names}
    needed = draft.scenario.duration or _SPARE_TIME * timing.pace.end_of(timing.iterations)
    if len(agents) * needed / churn.stay > _MOST_ABSENCES:
        raise InputError(
            f"agents.churn would need over {_MOST_ABSENCES:,} absences; lengthen its stay"
        )
    for agent in agents:
        rng = np.random.default_rng([draft.scenario.seed, *b"churn", agent])
        time = present = 0
        while True:
            stay = round(rng.exponential(churn.stay)) + 1
            away = round(rng.exponential(churn.away)) + 1
            present += stay
            if present > needed or time > NEVER // 2:
                break
            yield _Away(agent, time + stay, time + stay + away)
            time += stay + away


def _by_table(churn: ChurnTable, graph: Graph) -> Iterator[_Away]:
    """An agent whose first row says that it comes was away until then. Its last row holds."""
    import pandas as pd

    from netemu.tables.read import read_table
    from netemu.tables.table import from_frame
    from netemu.topology.moving.headings import is_timed
    from netemu.topology.moving.tables import TimedTable

    if isinstance(churn.table, str):
        path = Path(churn.table)
        table = read_table(path, limits.GRAPH_FILE_BYTES, as_text=True, knows=is_timed)
    else:
        table = from_frame("agents.churn", pd.DataFrame(churn.table, dtype=object))
    timed = TimedTable(table)
    since_first, first = timed.times()
    if not 0 <= first < NEVER // 4:
        raise InputError(f"{table.name}: times count from the start, and these lie outside the run")
    numbers = {name: i for i, name in enumerate(graph.names)}
    agents, up = timed["node"].numbered(numbers).tolist(), timed["up"].truths().tolist()
    left: dict[int, int | None] = {}
    for row in np.argsort(since_first, kind="stable").tolist():
        agent, time = agents[row], first + int(since_first[row])
        since = left.setdefault(agent, 0 if up[row] else time)
        if up[row]:
            if since is not None and since < time:
                yield _Away(agent, since, time)
            left[agent] = None
        elif since is None:
            left[agent] = time
    yield from (_Away(agent, since, NEVER) for agent, since in left.items() if since is not None)
