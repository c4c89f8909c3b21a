"""The likely cause of a run's trouble, and what to change.

Each piece of advice is chosen with the run's settings in hand, and names none that is in use.
"""

import numpy as np

from netemu.metrics.verdict import Judgement, Symptom, Verdict
from netemu.objectives.average import Average
from netemu.plan.plan import Plan
from netemu.protocols import PROTOCOLS

# Columns so far apart in size give a condition number of a million, which no step overcomes.
_BADLY_SCALED = 1e3
_EXACT_IN_PLACE_OF = {"dgd": "pull-sum-gt", "gossip": "pull-sum"}  # the biased built-ins


def advise(plan: Plan, judgement: Judgement, *, lost_messages: bool) -> str | None:
    """A sentence or two on what holds a run back, or None if there is nothing to say."""
    verdict, symptom = judgement
    if verdict is Verdict.SETTLED:
        return _scaling(plan) or _noise_floor(plan)
    if verdict is Verdict.IMPROVING:
        return _scaling(plan)
    if symptom is None:
        return None
    if symptom is Symptom.TARGET_OUT_OF_REACH:
        return "The agents are at the optimum, so the target is out of reach: ease it."
    if symptom is Symptom.KEEPS_RESTARTING:
        return _changing_map(plan)
    if symptom is Symptom.STANDS_STILL:
        return _scaling(plan) or _standstill(plan)
    if lost_messages and plan.scenario.links.recovery == "none":
        return "With recovery none, each lost message biases the result: leave links.recovery out."
    if symptom is Symptom.OSCILLATES and not plan.method.protocol.averages:
        return _scaling(plan) or f"The step is too large to come to rest: {_smaller_step(plan)}."
    return _scaling(plan) or _wrong_point(plan)


def advise_on_divergence(plan: Plan) -> str | None:
    """The end of a sentence that says that a run blew up, or None if it takes no step."""
    if plan.method.protocol.averages:
        return None
    advice = _smaller_step(plan)
    if plan.scenario.links.recovery == "none":
        advice += '; with recovery "none", loss alone can make a tracker grow at any step'
    if _scaling(plan):
        advice += "; the columns are badly scaled, which problem.standardize = true mends"
    return advice


def _scaling(plan: Plan) -> str | None:
    loss = plan.problem.whole.loss
    if plan.scenario.problem.standardize or isinstance(loss, Average) or not loss.features.size:
        return None
    highest, lowest = loss.features.max(axis=0), loss.features.min(axis=0)
    if not loss.dense:
        highest, lowest = highest.toarray(), lowest.toarray()
    sizes = np.maximum(highest, -lowest)
    sizes = sizes[sizes > 0]
    if not sizes.size or sizes.max() < _BADLY_SCALED * sizes.min():
        return None
    return (
        f"The columns are badly scaled: one is {sizes.max() / sizes.min():.2g} times another, "
        "so no step suits both. Set problem.standardize = true."
    )


def _noise_floor(plan: Plan) -> str:
    ways = ["lower the step"]
    if plan.scenario.problem.batch != "full":
        ways.append("raise the batch")
    if plan.scenario.protocol.decay_after is None:
        ways.append("set protocol.decay_after")
    return f"To get nearer, {', or '.join(ways)}."


def _changing_map(plan: Plan) -> str:
    cause = "The map keeps changing, and each change restarts the protocol"
    if plan.scenario.agents.timeout == "never":
        return f"{cause}: give it a longer calm."
    return f"{cause}: raise agents.timeout, so that it rides out short silences."


def _standstill(plan: Plan) -> str:
    if plan.method.protocol.averages:
        return "The agents have hardly moved: check that the protocol mixes what it hears."
    advice = f"The agents have hardly moved: try a --step well above {plan.steps.base:g}"
    if plan.scenario.start is not None:
        advice = f"{advice}, unless they began where this protocol comes to rest"
    return f"{advice}{_or_automatic(plan)}."


def _wrong_point(plan: Plan) -> str:
    protocol = plan.method.protocol
    built_in = PROTOCOLS.get(protocol.name) == protocol
    if built_in and protocol.name in _EXACT_IN_PLACE_OF:
        exact = _EXACT_IN_PLACE_OF[protocol.name]
        return f"{protocol.name} is biased, and comes to rest off the optimum: {exact} is exact."
    if protocol.averages:
        return "The agents rest off the mean: the protocol is biased here, or rounding limits it."
    # Samples an even number of iterations apart see a cycle of two as a fixed point.
    if built_in:
        return (
            "The protocol is exact, so the step is probably too large and x goes round a cycle: "
            f"{_smaller_step(plan)}."
        )
    return (
        "The agents rest off the optimum, so the protocol is probably biased. "
        f"To rule out a short cycle, {_smaller_step(plan)}."
    )


def _smaller_step(plan: Plan) -> str:
    return f"try a --step well below {plan.steps.base:g}{_or_automatic(plan)}"


def _or_automatic(plan: Plan) -> str:
    return "" if plan.scenario.protocol.step == "auto" else ", or --step auto"
