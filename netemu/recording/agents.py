"""The rows of agents.csv: each agent's work, and where it ended."""

from typing import Any

import numpy as np

from netemu.plan.plan import Plan
from netemu.recording.curve import Curve
from netemu.runfolder.layout import AGENTS

_WORK = ("iterations", "exchanges", "gradients")


def agent_rows(plan: Plan, curve: Curve) -> list[dict[str, Any]]:
    """`distance` is from its part's optimum, and `deviation` from its part's mean."""
    work = curve.work_by_agent()
    rows = [
        dict.fromkeys(AGENTS.columns)
        | {"agent": name, **dict(zip(_WORK, work.get(agent, (0, 0, 0)), strict=True))}
        for agent, name in enumerate(plan.graph.names)
    ]
    if not (last := curve.last):
        return rows
    for part in last.parts:
        if not (alive := [agent for agent in part if not np.isnan(last.x[agent, 0])]):
            continue
        centres = {"distance": plan.problem.optimum(part), "deviation": last.x[alive].mean(axis=0)}
        for name, centre in centres.items():
            for agent in alive if centre is not None else ():
                rows[agent][name] = float(np.linalg.norm(last.x[agent] - centre))
    return rows
