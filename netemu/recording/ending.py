"""How a run ended: its status, from what the drivers reported, and its verdict."""

from collections.abc import Sequence
from typing import NamedTuple

from netemu.agent import Pacing
from netemu.driver.network_sample import EVERY_AGENT
from netemu.driver.reports import Ended
from netemu.metrics.advice import advise, advise_on_divergence
from netemu.metrics.evidence import Evidence, LateLink, WorstPart, error_name
from netemu.metrics.verdict import Verdict, blew_up, judge
from netemu.plan.envelope import Envelope
from netemu.plan.plan import Plan
from netemu.recording.events import fault_events
from netemu.recording.observer import NO_AGENT, Observer
from netemu.recording.real_links import advise_on_real_links
from netemu.runfolder.columns import TableRow, counts_in
from netemu.units import SECOND


class RunEnding(NamedTuple):
    """`reason` says why a run did not finish, and `advice` what holds back one that did."""

    status: str
    verdict: Verdict
    reason: str | None = None
    advice: str | None = None


RUNNING = RunEnding("running", Verdict.UNKNOWN)
_STOPPED = "it was stopped before its end"
_MOSTLY = 0.5  # of a link's messages: jitter alone makes far fewer late


def judge_ending(
    seen: Observer,
    *,
    optimum_objective: float | None,
    target_held: bool | None,
    links: Sequence[TableRow],
) -> RunEnding:
    """The ending of a run that is over. The keywords are facts that its summary also gives."""
    plan, names = seen.plan, seen.plan.graph.names
    if seen.failure:
        return RunEnding("failed", Verdict.UNKNOWN, _reason_of(seen.failure, names))
    if seen.divergence:
        agent, when = seen.divergence.agent, seen.divergence.iterations + 1
        what = f"agent {names[agent]}'s numbers blew up in iteration {when}"
        return _diverged(plan, what, _last_step(seen, agent))
    unfinished = seen.cut_short or not seen.curve.complete
    if unfinished and not seen.interrupted:
        return RunEnding("failed", Verdict.UNKNOWN, "the agents ended before the run did")
    run = _evidence(seen, optimum_objective, target_held, links)
    if run is None or (unfinished and not run.rows[-1]["iteration"]):
        return RunEnding("interrupted", Verdict.UNKNOWN, _STOPPED)
    if not unfinished and not plan.method.protocol.averages and blew_up(run):
        return _diverged(plan, "the error ended far above where it began", run.worst.step)
    judgement = judge(run)
    advice = advise_on_real_links(plan, run, links) or advise(plan, run, judgement)
    if unfinished:
        return RunEnding("interrupted", judgement.verdict, _STOPPED, advice)
    return RunEnding("finished", judgement.verdict, None, advice)


def _reason_of(failure: Ended, names: Sequence[str]) -> str:
    if failure.agent in (NO_AGENT, EVERY_AGENT):
        return failure.cause
    return f"agent {names[failure.agent]} failed: {failure.cause}"


def _diverged(plan: Plan, what: str, step: float) -> RunEnding:
    advice = advise_on_divergence(plan, step)
    return RunEnding("diverged", Verdict.STALLED, f"{what}; {advice}" if advice else what)


def _evidence(
    seen: Observer,
    optimum_objective: float | None,
    target_held: bool | None,
    links: Sequence[TableRow],
) -> Evidence | None:
    curve = seen.curve
    if curve.last is None:
        return None
    faults = *fault_events(seen.plan, curve.rows[-1]["time"]), *seen.deaths
    lost_messages = bool(counts_in(links, "lost").any())
    schedule = seen.plan.method.schedule
    envelope = Envelope.of(schedule, max(curve.rows[-1]["iteration"], 1))
    return Evidence(
        problem=seen.plan.problem,
        rows=curve.rows,
        estimate=curve.estimate,
        x=curve.last.x,
        parts=curve.last.parts,
        worst=_worst_part(seen, curve.last.parts),
        peak=0.0 if seen.plan.method.protocol.averages else envelope.peak,
        decay_after=schedule.decay_after or envelope.halved_by,
        reduces_variance=seen.plan.method.reduces_variance,
        optimum_objective=optimum_objective,
        faults=[event["time"] for event in faults],
        epochs=_later_epochs(seen),
        stale_maps=_has_stale_maps(seen, curve.last.parts),
        ends_in_fault=_ends_in_fault(seen),
        undisturbed=not faults and not lost_messages and not counts_in(links, "late").any(),
        lost_messages=lost_messages,
        late_link=_late_link(links),
        target_held=target_held,
    )


def _worst_part(seen: Observer, parts: list[list[int]]) -> WorstPart:
    measures, error = seen.curve.last_parts, error_name(seen.curve.rows)
    measured = [place for place, part in enumerate(measures) if part[error] is not None]
    if not measured:
        return WorstPart(max(parts, key=len, default=[]), seen.curve.rows[-1], seen.plan.steps.base)
    place = max(measured, key=lambda place: measures[place][error] or 0.0)
    return WorstPart(parts[place], measures[place], _last_step(seen, parts[place][0]))


def _last_step(seen: Observer, agent: int) -> float:
    """That of the agent's last epoch, since the automatic step follows the map."""
    own = [epoch for epoch in seen.epochs if epoch.agent == agent]
    return max(own, key=lambda epoch: epoch.time).step if own else seen.plan.steps.base


def _ends_in_fault(seen: Observer) -> bool:
    plan, end = seen.plan, round(seen.curve.rows[-1]["time"] * SECOND)
    return plan.parts(end, end) != plan.parts(end, plan.horizon)


def _late_link(links: Sequence[TableRow]) -> LateLink | None:
    shares = counts_in(links, "late") / counts_in(links, "sent").clip(min=1)
    if shares.max(initial=0) <= _MOSTLY:
        return None
    link = links[int(shares.argmax())]
    return LateLink(link["sender"], link["receiver"], float(shares.max()))


def _later_epochs(seen: Observer) -> list[float]:
    """When agents began an epoch that was not their first. Sync pacing has only one."""
    timing = seen.plan.timing
    if timing.pacing is Pacing.SYNC:
        return []
    begun, times = set(), []
    for epoch in sorted(seen.epochs, key=lambda epoch: epoch.time):
        if epoch.agent in begun:
            times.append((epoch.time - timing.start) / SECOND)
        begun.add(epoch.agent)
    return times


def _has_stale_maps(seen: Observer, parts: list[list[int]]) -> bool:
    """Whether an agent still counts on some that have left its part."""
    in_order = sorted(seen.epochs, key=lambda epoch: epoch.time)
    sizes = {epoch.agent: epoch.size or seen.plan.size for epoch in in_order}
    return any(sizes.get(agent, 0) > len(part) for part in parts for agent in part)
