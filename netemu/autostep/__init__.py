"""The step of a run: the one that was given, or the automatic one."""

from netemu.agent import Steps
from netemu.autostep.search import automatic_steps
from netemu.errors import InputError
from netemu.objectives import KINDS, Problem
from netemu.plan.draft import Draft


def choose_steps(draft: Draft, problem: Problem) -> Steps:
    table = draft.scenario.protocol
    automatic = table.step == "auto" and not draft.method.protocol.averages
    _study(problem, curvatures=automatic)
    if automatic:
        return automatic_steps(draft, problem)
    return Steps(1.0 if isinstance(table.step, str) else table.step, table.decay_after)


def _study(problem: Problem, *, curvatures: bool) -> None:
    """Solve it now, so that what a user's objective raises on the way is reported as input."""
    try:
        problem.curvatures() if curvatures else problem.optimum()
    except Exception as error:
        if problem.kind in KINDS:
            raise
        cause = f"{type(error).__name__}: {error}"
        raise InputError(f"the objective failed away from its starting point: {cause}") from error
