"""Steps for the parts that get no trials, carried over from tried parts of their size."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from statistics import fmean

import numpy as np

from netemu.autostep.parts import Parts
from netemu.objectives import Objective, Problem
from netemu.objectives.curvature import largest_curvature


def carried_over(parts: Parts, steps: Mapping[str, float], problem: Problem) -> dict[str, float]:
    """For untried agents, a step in case their map has a tried part's shape, by fingerprint."""
    of_agent = cache(lambda agent: _curvature(problem.objectives[agent]))
    carried: dict[str, float] = {}
    for part in parts.tried:
        for agents in parts.untried:
            if len(agents) != len(part.agents):
                continue
            name, theirs = part.fingerprint_with(agents), fmean(map(of_agent, agents))
            if name in steps or not theirs:
                continue
            # A step above 1/curvature relies on this part's loss flattening, as another's may not.
            reach = min(steps[part.fingerprint] * fmean(map(of_agent, part.agents)), 1)
            carried[name] = min(reach / theirs, carried.get(name, reach / theirs))
    return carried


def _curvature(f: Objective) -> float:
    """At the start, of all its rows or of a batch of its longest ones, which may be far steeper."""
    whole = largest_curvature(f, f.x0)
    rows = len(f.loss)
    if f.batch_rows >= rows:
        return whole
    features = f.loss.features.reshape(rows, -1).astype(float)
    longest = np.argsort((features * features).sum(axis=1))[-f.batch_rows :]
    batch = replace(f, loss=f.loss.take(longest), weight=f.weight * rows / f.batch_rows)
    return max(whole, largest_curvature(batch, f.x0))
