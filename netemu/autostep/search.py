"""The automatic step: the best that keeps a margin below the stand-in's limit of stability.

It is found for the whole network, and for each part of it that the fault schedule brings about.
Agents get these steps by the fingerprint of the map, so that their step follows the map.
"""

import math
from bisect import bisect_left
from collections.abc import Callable, Iterator
from functools import cache

import numpy as np

from netemu.agent import Pacing, Steps
from netemu.agent.steps import difficulty
from netemu.autostep.standin import Outcome, StandIn
from netemu.errors import InputError, ProtocolError
from netemu.objectives import Problem
from netemu.plan.draft import Draft
from netemu.plan.network import Network, active, change_times

_RATIO = math.sqrt(2)  # between neighbours on the grid
_GRID = 64
_FORGIVEN = 12  # how much steeper than the stand-in an agent's f_i may be at the start
_MARGIN = 1  # grid points below the largest stable step
_WALL_MARGIN = 3  # real timing is rougher than the stand-in's


def automatic_steps(draft: Draft, problem: Problem) -> Steps:
    curvatures = problem.curvatures()
    # A step has to be stable at the optimum. A loss that flattens forgives much on the way there.
    stiff = np.maximum(curvatures.stiff, curvatures.start / _FORGIVEN)
    if not (np.isfinite(stiff).all() and stiff.max() > 0):
        raise InputError("the objective has no curvature to choose a step by; give a --step")
    stiff = np.maximum(stiff, 1e-9 * stiff.max())
    soft = np.clip(curvatures.soft, 1e-6 * stiff, stiff)
    noise = _noise_floor(draft, problem, curvatures.noise, float(soft.mean()))
    foreseen: dict[str, float] = {}
    for part, network in _networks(draft):
        stand_in = StandIn(draft, network, stiff[part], soft[part], curvatures.far)
        step = _best(draft, stand_in, 4 / float(stiff[part].mean()), problem.dimension, noise)
        name = network.map.fingerprint
        foreseen[name] = min(step, foreseen.get(name, step))
    base, decay = next(iter(foreseen.values())), draft.scenario.protocol.decay_after
    if draft.pacing is Pacing.SYNC or not (draft.network.faults or draft.scenario.clock == "wall"):
        return Steps(base, decay)
    return Steps(base, decay, foreseen, difficulty(draft.network.map))


def _networks(draft: Draft) -> Iterator[tuple[list[int], Network]]:
    """The whole network, and then each different one that the schedule leaves in some phase."""
    whole = draft.network
    yield list(range(whole.map.size)), Network(whole.map, whole.models)
    seen = [(list(range(whole.map.size)), whole.models, ())]
    for time in change_times(whole.faults) if draft.pacing is Pacing.ASYNC else ():
        faults = active(whole.faults, time)
        for part in whole.parts(faults):
            network = whole.frozen(faults, part)
            if (part, network.models, network.faults) not in seen and _usable(draft, network):
                seen.append((part, network.models, network.faults))  # type: ignore[arg-type]
                yield part, network


def _usable(draft: Draft, network: Network) -> bool:
    try:
        network.map.matrices(draft.method.protocol.matrix)
    except ProtocolError:
        return False  # the agents will say so, if the map lasts
    return True


def _noise_floor(draft: Draft, problem: Problem, noise: float, soft: float) -> float:
    """The squared error that gradient noise leaves, as a share of the first, for a rate of 1."""
    optimum = problem.optimum()
    if optimum is None or draft.scenario.protocol.decay_after:
        return 0.0
    way = float(np.sum((optimum - problem.objectives[0].x0) ** 2))
    return noise / (2 * len(problem.objectives) * soft**2 * way) if way else 0.0


def _best(draft: Draft, stand_in: StandIn, top: float, dimension: int, noise: float) -> float:
    grid = [float(f"{top / _RATIO**j:.2g}") for j in range(_GRID)]
    outcome: Callable[[int], Outcome]
    if draft.method.protocol.separable:
        outcome = stand_in.together(grid).__getitem__
    else:
        outcome = cache(lambda j: stand_in.alone(grid[j], dimension))
    iterations = draft.expected_iterations

    def log_error(j: int) -> float:
        _, rate, soft = outcome(j)
        floor = math.log(noise * soft) if noise and soft > 0 else -math.inf
        return float(np.logaddexp(-2 * rate * iterations, floor))

    margin = _WALL_MARGIN if draft.scenario.clock == "wall" else _MARGIN
    best = bisect_left(range(_GRID), True, key=lambda j: outcome(j).stable) + margin
    if best >= _GRID:
        raise InputError(
            f"{draft.method.protocol.name} is unstable on this network at every step down to "
            f"{grid[-1]:.0e}; try pull-sum-gt or a better connected graph, or give a --step"
        )
    for j in range(best + 1, _GRID):
        if log_error(j) < log_error(best):
            best = j
        elif j > best + 1:
            break
    return grid[best]
