"""The step of a run: the one that was given, or the automatic one.

The automatic step is found by trials: short runs of the real protocol on the real objectives, with
their batches, links and pacing. Curvatures only say where to start looking. Nothing here reads a
clock, so a scenario always gets the same step.

    parts.py      the networks that get a step of their own
    lookalikes.py steps for the parts that get no trials
    moving.py     the stretch of a changing network that its trials see
    landscape.py  one such network's problem: its optimum, and the error of a point
    search.py     the rounds of trials
    ladder.py     the steps of a round, and their margins
    setback.py    a step that lags behind its start, where no other gets anywhere
    ceiling.py    a smaller step, where smaller steps only take longer to go wrong
    endurance.py  a longer round of a few steps, where one may go wrong late
    crawl.py      long trials of larger steps, where the winner would hardly get anywhere
    bias.py       a smaller step, where the protocol comes to rest off the optimum
    delay.py      a last round, for delays that are too long for those
    cost.py       what a trial costs
    budget.py     what each network's trials may spend
    bench.py      running steps, and measuring them
    trial.py      what one step did
    bundles.py    how a trial's agents differ from the run's
    on_arrays.py  trials with no agents, on the arrays engine
    stack.py      many trials as one run
    judge.py      which steps are stable, and which is best
    forecast.py   a trial's error in a longer run
"""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from netemu.agent import Pacing, Steps
from netemu.agent.steps import Origin, difficulty
from netemu.autostep.budget import Budget
from netemu.autostep.cost import Costs
from netemu.autostep.delay import step_for_delay
from netemu.autostep.landscape import Landscape
from netemu.autostep.lookalikes import carried_over
from netemu.autostep.on_arrays import place_on_arrays
from netemu.autostep.parts import Part, find_parts
from netemu.autostep.search import Search
from netemu.driver import Clock
from netemu.errors import InputError
from netemu.objectives import KINDS, Problem
from netemu.plan.draft import Draft

_PRELUDE = 3  # what lasts so many times as long as the faultless network has it in its own trials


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
    found = find_parts(draft)
    parts = found.tried
    place_on_arrays(draft, parts, problem.dimension)
    costs = Costs(draft, draft.network, problem.objectives)
    whole = draft.network.map
    foreseen: dict[str, float] = {}
    landscapes = {part: Landscape(problem, part.agents) for part in parts}
    leader = _leader(parts)
    budget = Budget(costs, {part: _claim(part, parts, leader) for part in parts})
    usual = None  # the leader's step
    # A slow agent or a degraded link leaves the map as it is, so one step must do with and without.
    for name, twins in _by_fingerprint(parts, leader).items():
        choices = []
        for part in twins:
            search = Search(draft, part, landscapes[part], budget)
            if usual and (part is parts[0] or part.is_brief(draft.expected_iterations)):
                choices.append(search.safe_step(foreseen.get(parts[0].fingerprint, usual)))
            else:
                choices.append(search.best_step())
            usual = usual or choices[0].step
        step = min(max(choice.step for choice in choices), *(choice.most for choice in choices))
        foreseen[name] = min(step_for_delay(draft, part, landscapes[part], step) for part in twins)
    foreseen |= carried_over(found, foreseen, problem)

    base = foreseen[parts[0].fingerprint]
    tried_on = "arrays" if parts[0].on_arrays else "sim"
    map_may_change = draft.network.may_change or draft.scenario.clock == Clock.WALL
    if draft.pacing is Pacing.SYNC or not map_may_change:
        return Steps(base, tried_on=tried_on)
    # Changing links mix no faster than they join, so a thinner map need not be a slower one.
    waiting = max(costs.joining / max(whole.rough_diameter, 1) ** 2, 1)
    origin = Origin(whole.size, waiting * difficulty(whole), landscapes[parts[0]].evenness)
    return Steps(base, foreseen, origin, tried_on)


def _leader(parts: list[Part]) -> Part:
    """The part in which the whole map spends most of its time, and which so decides its step.

    A slow agent or a degraded link begins no epoch, so the faultless network may be only a prelude,
    which the step has just to survive.
    """
    whole = parts[0]
    continuing = [part for part in parts if part.onset and part.share > _PRELUDE * whole.share]
    same_map = [p for p in continuing if p.fingerprint == whole.fingerprint]
    return max(same_map, key=lambda part: part.share, default=whole)


def _claim(part: Part, parts: list[Part], leader: Part) -> float:
    """Its claim on the budget."""
    is_prelude = part is parts[0] and part is not leader
    return part.weight / _PRELUDE if is_prelude else part.weight


def _by_fingerprint(parts: list[Part], leader: Part) -> dict[str, list[Part]]:
    """The parts with each fingerprint, the leader first."""
    twins = defaultdict(list)
    for part in sorted(parts, key=lambda part: part is not leader):
        twins[part.fingerprint].append(part)
    return twins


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
