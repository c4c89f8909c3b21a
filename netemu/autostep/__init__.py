"""The step of a run: the one that was given, or the automatic one.

The automatic step is found by trials: short runs of the real protocol on the real objectives, with
their batches, links and pacing. Curvatures only say where to start looking. Nothing here reads a
clock, so a scenario always gets the same step.

    parts.py      the networks that get a step of their own
    moving.py     the stretch of a changing network that its trials see
    landscape.py  one such network's problem: its optimum, and the error of a point
    search.py     the rounds of trials
    delay.py      a last round, for delays that are too long for those
    cost.py       what a trial costs, and what may be spent
    trial.py      running steps, and measuring them
    bundles.py    how a trial's agents differ from the run's
    on_arrays.py  trials with no agents, on the arrays engine
    stack.py      many trials as one run
    judge.py      which steps are stable, and which is best
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from statistics import fmean

import numpy as np

from netemu.agent import Pacing, Steps
from netemu.agent.steps import Origin, difficulty
from netemu.autostep.cost import Costs
from netemu.autostep.delay import step_for_delay
from netemu.autostep.landscape import Landscape
from netemu.autostep.on_arrays import stacked_draft
from netemu.autostep.parts import Part, find_parts
from netemu.autostep.search import Search
from netemu.driver import Clock
from netemu.errors import InputError
from netemu.objectives import KINDS, Problem
from netemu.objectives.curvature import largest_curvature
from netemu.plan.draft import Draft


def choose_steps(draft: Draft, problem: Problem) -> Steps:
    """Raise InputError if a user's code fails on the way, or if no step is stable."""
    table = draft.scenario.protocol
    with _blaming_the_objective(problem), np.errstate(all="ignore"):
        problem.optimum()
        if table.step != "auto":
            return Steps(table.step)
        if draft.method.protocol.averages:
            return Steps(1.0)
        return _automatic_steps(draft, problem)


def _automatic_steps(draft: Draft, problem: Problem) -> Steps:
    parts, untried = find_parts(draft)
    costs = Costs(draft, draft.network, problem.objectives)
    budget = costs.budget()
    weights = sum(part.weight for part in parts)
    curvature = cache(lambda i: largest_curvature(problem.objectives[i], problem.whole.x0))
    whole = draft.network.map
    foreseen: dict[str, float] = {}
    landscapes = [Landscape(problem, part.agents) for part in parts]
    for part, landscape in zip(parts, landscapes, strict=True):
        search = Search(draft, part, landscape, budget * part.weight / weights)
        if foreseen and part.is_brief(draft.expected_iterations):
            step = search.safe_step(foreseen[whole.fingerprint])
        else:
            step = search.best_step()
        # Agents know a map by its shape alone, so one step must do for all parts of that shape.
        step = min(step, _safe_for_lookalikes(step, part, untried, curvature))
        name = part.network.map.fingerprint
        step = min(step, foreseen.get(name, step))
        foreseen[name] = step_for_delay(draft, part, landscape, step)

    base = foreseen[whole.fingerprint]
    stacked = stacked_draft(draft, parts[0].network, problem.dimension)
    tried_on = "arrays" if stacked else "sim"
    map_may_change = draft.network.may_change or draft.scenario.clock == Clock.WALL
    if draft.pacing is Pacing.SYNC or not map_may_change:
        return Steps(base, tried_on=tried_on)
    # Changing links mix no faster than they join, so a thinner map need not be a slower one.
    waiting = max(costs.joining / max(whole.diameter, 1) ** 2, 1)
    origin = Origin(whole.size, waiting * difficulty(whole), landscapes[0].evenness)
    return Steps(base, foreseen, origin, tried_on)


def _safe_for_lookalikes(
    step: float, part: Part, untried: list[list[int]], curvature: Callable[[int], float]
) -> float:
    """The part's step, carried over to the steepest other agents whose map may have its shape."""
    others = [
        agents for agents in untried if len(agents) == len(part.agents) and agents != part.agents
    ]
    steepest = max((fmean(map(curvature, agents)) for agents in others), default=0)
    if not steepest:
        return step
    # A step above 1/curvature relies on this part's loss flattening, as another's may not.
    return min(step * fmean(map(curvature, part.agents)), 1) / steepest


@contextmanager
def _blaming_the_objective(problem: Problem) -> Iterator[None]:
    """Report what a user's objective raises as bad input."""
    try:
        yield
    except Exception as error:
        if problem.kind in KINDS or isinstance(error, InputError):
            raise
        cause = f"{type(error).__name__}: {error}"
        raise InputError(f"the objective failed away from its starting point: {cause}") from error
