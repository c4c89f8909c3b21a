"""Faults with `every`. Each turn becomes a plain fault, so that nothing else knows of repeats."""

from collections.abc import Iterable, Sequence

from netemu.agent import Pacing
from netemu.errors import InputError
from netemu.faults import Fault
from netemu.plan.draft import Draft
from netemu.units import NEVER

_SPARE_TIME = 4  # times as long as the run is thought to take at the most
_LEAST_CALM = 0.01  # the share of its time in which a run is taken to get on
_USUAL_DELAY = 0.9  # the quantile of a link's delay for which a sync round waits
_MOST_STRIKES = 1_000_000  # of one fault: its turns, times its agents or links


def with_repeats(faults: Iterable[Fault], draft: Draft) -> list[Fault]:
    """The faults, in their order, each with all the turns that the draft's run can reach.

    Raise InputError if there would be too many.
    """
    faults = list(faults)
    if not any(fault.repeat for fault in faults):
        return faults
    horizon = checked_horizon(faults, draft)
    return [turn for fault in faults for turn in fault.turns(horizon)]


def checked_horizon(faults: Sequence[Fault], draft: Draft) -> int:
    """A time that the run will not pass. Raise InputError if a fault has too many turns by then."""
    horizon = draft.scenario.duration or _SPARE_TIME * _longest_run(faults, draft)
    for fault in faults:
        turns = len(fault.starts(horizon))
        if turns * max(len(fault.nodes) + len(fault.edges), 1) > _MOST_STRIKES:
            raise InputError(
                f"{fault.source}: it would have {turns:,} turns, too many for its agents or links; "
                "lengthen every, or give it an until, or give the run a duration"
            )
    return horizon


def _longest_run(faults: Sequence[Fault], draft: Draft) -> int:
    """The time of the run's iterations, were everything that holds them up to do so in full."""
    timing, network = draft.timing, draft.network
    length = timing.pace.end_of(timing.iterations)
    # A sync round waits for its slowest agent and link. An async run ends with its fastest agent.
    sync = draft.pacing is Pacing.SYNC
    slowdowns = [
        max((health.slowdown for _, health in network.health_changes(agent)), default=1)
        for agent in range(network.map.size)
    ]
    length = round(length * (max(slowdowns) if sync else min(slowdowns)))
    if sync:
        length += timing.iterations * draft.rehearsal.exchanges * _slowest_message(faults, draft)
    halts = [fault for fault in faults if not fault.on_agent().up and fault.until != NEVER]
    if not sync and len({agent for fault in halts for agent in fault.nodes}) < network.map.size:
        return length
    calm = 1 - sum((one.until - one.at) / one.repeat.every for one in halts if one.repeat)
    return round(length / max(calm, _LEAST_CALM)) + sum(one.until - one.at for one in halts)


def _slowest_message(faults: Sequence[Fault], draft: Draft) -> int:
    size, models = draft.rehearsal.size, draft.network.possible_models
    on_links = [model.delay(_USUAL_DELAY) + model.transmission(size) for model in models]
    rules = [fault.on_messages() for fault in faults]
    return max(on_links, default=0) + max((rule.delay for rule in rules if rule), default=0)
