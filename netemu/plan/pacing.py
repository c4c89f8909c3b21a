"""Sync or async: which a scenario gets, and which combinations are refused."""

from netemu.agent import Protocol
from netemu.errors import InputError
from netemu.plan.network import Network
from netemu.scenario.model import Scenario


def is_sync(scenario: Scenario, protocol: Protocol, network: Network) -> bool:
    asked = scenario.agents.pacing
    obstacle = _against_sync(scenario, network)
    need = _for_sync(scenario, protocol)
    if need and asked == "async":
        raise InputError(f"{need}, so it needs sync pacing; leave out agents.pacing")
    if obstacle and (need or asked == "sync"):
        subject = f"{need}, so it needs sync pacing, which" if need else "sync pacing"
        raise InputError(f"{subject} {obstacle}")
    if need or asked != "auto":
        return bool(need) or asked == "sync"
    timed = scenario.duration or scenario.agents.window or scenario.clock == "wall"
    return not (obstacle or timed or network.faults)


def _for_sync(scenario: Scenario, protocol: Protocol) -> str | None:
    if scenario.topology.varying:
        return "topology.varying changes the weights, which running sums cannot follow"
    if not protocol.tolerates_loss and scenario.links.recovery != "none":
        return f"{protocol.name} is not declared to tolerate loss"
    return None


def _against_sync(scenario: Scenario, network: Network) -> str | None:
    for fault in scenario.faults:
        if fault.kind in ("crash", "cut", "partition") or (
            fault.kind == "pause" and not fault.until
        ):
            return (
                f"would wait for ever at a {fault.kind}; use async pacing, a fixed graph and a "
                "protocol that tolerates loss, such as pull-sum-gt"
            )
    lossy = any(model.loss or model.corrupt for model in network.possible_models)
    if lossy and scenario.links.recovery != "retransmit":
        return 'would wait for ever for a lost message; set links.recovery="retransmit"'
    return None
