"""The rows of agents.csv: each agent's work, and where it ended."""

import numpy as np

from netemu.plan.plan import Plan
from netemu.recording.points import AgentCounts, Point
from netemu.runfolder.tables import TableRow
from netemu.vectors import Vector


def agent_rows(plan: Plan, last: Point | None) -> list[TableRow]:
    """`distance` is from its part's optimum, and `deviation` from its part's mean."""
    names = plan.graph.names
    work = last.work if last else [AgentCounts()] * len(names)
    rows = [
        {"agent": name, **own._asdict(), "distance": None, "deviation": None}
        for name, own in zip(names, work, strict=True)
    ]
    if last is None:
        return rows
    for part in last.parts:
        for agent in part.agents:
            x = last.snapshot.x[agent]
            if not np.isnan(x[0]):
                rows[agent] |= {"distance": _gap(x, part.optimum), "deviation": _gap(x, part.mean)}
    return rows


def _gap(x: Vector, centre: Vector | None) -> float | None:
    return None if centre is None else float(np.linalg.norm(x - centre))
