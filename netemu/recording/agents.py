"""The rows of agents.csv: each agent's work, and where it ended."""

import numpy as np

from netemu.driver.network_sample import AgentCounts
from netemu.plan.plan import Plan
from netemu.recording.points import Point
from netemu.runfolder.columns import Columns


def agent_rows(plan: Plan, last: Point | None) -> Columns:
    """`distance` is from its part's optimum, and `deviation` from its part's mean."""
    work = last.work if last else AgentCounts.none(plan.size)
    distances, deviations = np.full((2, plan.size), np.nan)
    for part in last.parts if last else ():
        if last and len(part.x):
            x = last.snapshot.x[part.agents]
            deviations[part.agents] = np.linalg.norm(x - part.mean, axis=1)
            if part.optimum is not None:
                distances[part.agents] = np.linalg.norm(x - part.optimum, axis=1)
    names = np.array(plan.graph.names, object)
    return Columns(
        {"agent": names, **work._asdict(), "distance": distances, "deviation": deviations}
    )
