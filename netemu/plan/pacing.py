"""Sync or async: which a scenario gets, and which combinations are refused."""

from netemu.agent import Protocol
from netemu.driver import Clock
from netemu.errors import InputError
from netemu.plan.network import Network
from netemu.scenario.model import Scenario


def is_sync(scenario: Scenario, protocol: Protocol, network: Network) -> bool:
    """Whether agents wait for every message. An InputError says why neither pacing will do."""
    asked = scenario.agents.pacing
    need = _need_of_sync(scenario, protocol)
    obstacle = _obstacle_to_sync(scenario, network)
    if need:
        if asked == "async":
            raise InputError(f"{need}, so it needs sync pacing; leave out agents.pacing")
        if obstacle:
            raise InputError(f"{need}, so it needs sync pacing, which {obstacle}")
        return True
    if asked == "sync" and obstacle:
        raise InputError(f"sync pacing {obstacle}")
    if asked != "auto":
        return asked == "sync"
    # Whoever speaks of time or of faults wants to see agents that do not wait for one another.
    timed = scenario.duration or scenario.agents.window or scenario.clock == Clock.WALL
    return not (obstacle or timed or network.may_change)


def _need_of_sync(scenario: Scenario, protocol: Protocol) -> str | None:
    """Why only sync pacing will do, if so."""
    if scenario.topology.varying:
        return "topology.varying changes the weights, which running sums cannot follow"
    if not protocol.tolerates_loss and scenario.links.recovery != "none":
        return f"{protocol.name} is not declared to tolerate loss"
    return None


def _obstacle_to_sync(scenario: Scenario, network: Network) -> str | None:
    """Why sync pacing would hang, if so."""
    for fault in network.faults:
        if fault.blocks_sync():
            return (
                f"would wait for ever at a {fault.kind}; use async pacing, a fixed graph and a "
                "protocol that tolerates loss, such as pull-sum-gt"
            )
    if scenario.agents.churn:
        return "would wait for every agent that is away; use a protocol that tolerates loss"
    traces = network.traces.values()
    if not all(trace.always_up for trace in traces):
        return (
            "would wait for ever at a link that is down; use async pacing and a protocol that "
            "tolerates loss, such as pull-sum-gt"
        )
    lossy = any(model.loss or model.corrupt for model in network.possible_models) or any(
        any(trace.settings.get(key, ())) for trace in traces for key in ("loss", "corrupt")
    )
    drops = any(rule.action == "drop" for rule in network.rules)
    if (lossy or drops) and scenario.links.recovery != "retransmit":
        return 'would wait for ever for a lost message; set links.recovery="retransmit"'
    return None
