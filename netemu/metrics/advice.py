"""The likely cause of a run's trouble, and what to change.

A cause is named only on evidence from the run. Where there is none, the advice says what was seen.
It is chosen with the run's settings in hand, and names none that is in use.
"""

import numpy as np

from netemu.metrics.evidence import Evidence
from netemu.metrics.verdict import Judgement, Symptom, Verdict
from netemu.objectives.average import Average
from netemu.plan.plan import Plan
from netemu.protocols import EXACT_IN_PLACE_OF
from netemu.units import NEVER

# Columns so far apart in size give a condition number of a million, which no step overcomes.
_BADLY_SCALED = 1e3
_UNEVENLY_SCALED = 30  # a condition number of a thousand, which explains a run that is slow


def advise(plan: Plan, run: Evidence, judgement: Judgement) -> str | None:
    """A sentence or two on what holds a run back, or None if there is nothing to say."""
    verdict, symptom = judgement
    match symptom:
        case Symptom.TARGET_OUT_OF_REACH:
            return "The agents are at the optimum, so the target is out of reach: ease it."
        case Symptom.TOO_SHORT:
            length = "more iterations" if plan.timing.duration == NEVER else "a longer duration"
            return f"The run ended before the agents could get anywhere: give it {length}."
        case Symptom.ENDS_IN_FAULT:
            return "The run ended during a fault: make it longer, to see the network heal."
        case Symptom.KEEPS_RESTARTING:
            return _changing_map(plan)
        case Symptom.COUNTS_THE_GONE:
            return _stale_map(plan)
        case Symptom.SLOW:
            return _late_messages(run) or _scaling(plan, _UNEVENLY_SCALED)
        case Symptom.SET_BACK:
            smaller = _smaller_step(plan, run.worst.step)
            return _late_messages(run) or f"The error is still far above its start: {smaller}."
        case Symptom.CRAWLS:
            cause = _late_messages(run) or _scaling(plan, _UNEVENLY_SCALED)
            return cause or _standstill(plan, run.worst.step)
        case None if verdict is Verdict.SETTLED:
            return _late_messages(run) or _scaling(plan) or _noise_floor(plan)
        case None:
            return _scaling(plan) if verdict is Verdict.IMPROVING else None
    return _late_messages(run) or _stall(plan, run, symptom)


def _stall(plan: Plan, run: Evidence, symptom: Symptom) -> str:
    if symptom is Symptom.STANDS_STILL:
        # The automatic step is as large as the steepest column allows, so a larger one is no cure.
        automatic = plan.scenario.protocol.step == "auto"
        scaling = _scaling(plan, _UNEVENLY_SCALED if automatic else _BADLY_SCALED)
        return scaling or _standstill(plan, run.worst.step)
    if run.lost_messages and plan.scenario.links.recovery == "none":
        return "With recovery none, each lost message biases the result: leave links.recovery out."
    if scaling := _scaling(plan):
        return scaling
    if _step_is_to_blame(plan, run, symptom):
        return f"The step is too large to come to rest: {_smaller_step(plan, run.worst.step)}."
    if symptom is Symptom.RESTS_ELSEWHERE:
        return _wrong_point(plan)
    return "The error goes up and down, with no clear fall."


def _step_is_to_blame(plan: Plan, run: Evidence, symptom: Symptom) -> bool:
    """It was seen to overshoot, or nothing else is left that could keep the agents moving."""
    if plan.method.protocol.averages:
        return False
    if symptom is Symptom.OVERSHOOTS:
        return True
    if not (run.undisturbed and plan.method.is_built_in):
        return False
    if symptom is Symptom.SWINGS:
        return True
    # An exact protocol cannot rest apart. Samples an even number of iterations apart only make a
    # cycle of two look so.
    return run.ends_apart and not plan.method.is_biased


def _late_messages(run: Evidence) -> str | None:
    link = run.late_link
    if link is None:
        return None
    return (
        f"{link.share:.0%} of the messages from {link.sender} to {link.receiver} came late: "
        "set agents.window above that link's delay."
    )


def _stale_map(plan: Plan) -> str:
    cause = "The agents still count on some that they no longer hear"
    if plan.scenario.agents.timeout == "never":
        return f"{cause}: with agents.timeout = never they always will, so leave it out."
    return f"{cause}: lower agents.timeout, or make the run longer."


def advise_on_divergence(plan: Plan, step: float) -> str | None:
    """The end of a sentence that says that a run blew up at this step, or None if it takes none."""
    if plan.method.protocol.averages:
        return None
    advice = _smaller_step(plan, step)
    if plan.scenario.links.recovery == "none":
        advice += '; with recovery "none", loss alone can make a tracker grow at any step'
    if _scaling(plan):
        advice += "; the columns are badly scaled, which problem.standardize = true mends"
    return advice


def _scaling(plan: Plan, ratio: float = _BADLY_SCALED) -> str | None:
    loss = plan.problem.whole.loss
    if plan.scenario.problem.standardize or isinstance(loss, Average) or not loss.features.size:
        return None
    highest, lowest = loss.features.max(axis=0), loss.features.min(axis=0)
    if not loss.dense:
        highest, lowest = highest.toarray(), lowest.toarray()
    sizes = np.maximum(highest, -lowest)
    sizes = sizes[sizes > 0]
    if not sizes.size or sizes.max() < ratio * sizes.min():
        return None
    return (
        f"The columns are badly scaled: one is {sizes.max() / sizes.min():,.0f} times another, "
        "so no step suits both. Set problem.standardize = true."
    )


def _noise_floor(plan: Plan) -> str:
    ways = ["lower the step"]
    if plan.scenario.problem.batch != "full":
        ways.append("raise the batch")
    if plan.scenario.protocol.decay_after is None and plan.scenario.protocol.schedule is None:
        ways.append("set protocol.decay_after")
    return f"To get nearer, {', or '.join(ways)}."


def _changing_map(plan: Plan) -> str:
    cause = "The map keeps changing, and each change restarts the protocol"
    churn = plan.scenario.agents.churn
    if churn and churn.state == "lost":
        return f'{cause}: lengthen the stays in agents.churn, or set its state to "kept".'
    if plan.scenario.agents.timeout == "never":
        return f"{cause}: give it a longer calm."
    return f"{cause}: raise agents.timeout, so that it rides out short silences."


def _standstill(plan: Plan, step: float) -> str:
    if plan.method.protocol.averages:
        return "The agents have hardly moved: check that the protocol mixes what it hears."
    advice = f"The agents have hardly moved: try a --step well above {step:g}"
    advice += _own_step(plan, step)
    if plan.scenario.start is not None:
        advice = f"{advice}, unless they began where this protocol comes to rest"
    return f"{advice}{_or_automatic(plan)}."


def _wrong_point(plan: Plan) -> str:
    protocol = plan.method.protocol
    if plan.method.is_biased:
        exact = EXACT_IN_PLACE_OF[protocol.name]
        fact = f"{protocol.name} is biased, and comes to rest off the optimum"
        if protocol.averages:
            return f"{fact}: {exact} is exact."
        return f"{fact}: {exact} is exact, and a smaller step in a longer run gets nearer."
    if protocol.averages:
        return "The agents rest off the mean: the protocol is biased here, or rounding limits it."
    return "The error has stopped falling, and the agents are off the optimum."


def _smaller_step(plan: Plan, step: float) -> str:
    """A step that is given serves every part, so it must suit the whole network too."""
    advice = f"try a --step well below {min(step, plan.steps.base):g}"
    return f"{advice}{_own_step(plan, step)}{_or_automatic(plan)}"


def _own_step(plan: Plan, step: float) -> str:
    """The worst part's, where that is not the one that the summary gives."""
    return "" if step == plan.steps.base else f" (that part of the network took {step:.3g})"


def _or_automatic(plan: Plan) -> str:
    return "" if plan.scenario.protocol.step == "auto" else ", or --step auto"
