"""Advice on what a real network has done to a run, which no setting of the scenario explains."""

from collections.abc import Sequence

from netemu.metrics.evidence import Evidence
from netemu.plan.plan import Plan
from netemu.runfolder.columns import TableRow
from netemu.units import SECOND

# TCP waits at least 0.2 s to send a segment again, and holds back all that follow it meanwhile.
_RETRANSMISSION = 0.2  # seconds
_HELD_UP = 1 / 4  # of the messages, which may be late or lost before the run is much the slower
_LINKS_SHOWN = 3


def advise_on_real_links(plan: Plan, run: Evidence, links: Sequence[TableRow]) -> str | None:
    """A sentence or two, or None if the links are emulated or have done no such harm."""
    if not plan.timing.survives_crashes or plan.network.faults:
        return None
    return _dead_links(plan, run, links) or _stalling_tcp(plan, run, links)


def _dead_links(plan: Plan, run: Evidence, links: Sequence[TableRow]) -> str | None:
    dead = [link for link in links if link["sent"] and link["lost"] == link["sent"]]
    if not dead:
        return None
    named = ", ".join(f"{link['sender']} → {link['receiver']}" for link in dead[:_LINKS_SHOWN])
    if len(dead) > _LINKS_SHOWN:
        named += f" and {len(dead) - _LINKS_SHOWN} more"
    check = 'that TCP passes both ways, or set links.transport = "udp"'
    if plan.scenario.links.transport == "udp":
        check = f"that UDP packets of {plan.bundles[0].datagram_bytes} bytes pass"
    split = ", which has split the network" if len(run.parts) > 1 else ""
    return f"Nothing ever came over {named}{split}: check the addresses, and {check}."


def _stalling_tcp(plan: Plan, run: Evidence, links: Sequence[TableRow]) -> str | None:
    if plan.scenario.links.transport == "udp" or plan.scenario.engine == "processes":
        return None
    declared = max((model.delay(0.95) for model in plan.network.distinct_models), default=0)
    stalls = any((link["delay_p95"] or 0) > declared / SECOND + _RETRANSMISSION for link in links)
    held_up = sum(link["late"] + link["lost"] for link in links)
    share = held_up / max(sum(link["sent"] for link in links), 1)
    if not stalls or share < _HELD_UP:
        return None
    return (
        f"{share:.0%} of the messages came late or never, as they do when TCP stalls to resend "
        'lost packets: set links.transport = "udp".'
    )
