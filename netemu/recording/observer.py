"""The observer: it hears every driver, keeps what is measured, and knows when a run must stop."""

import time
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import Protocol

from netemu.driver import Clock, Report
from netemu.driver.network_sample import NetworkSample
from netemu.driver.reports import Ended, EpochBegan, Sample, Trace, Traffic
from netemu.driver.timing import LAST
from netemu.plan.plan import Plan
from netemu.recording.curve import Curve
from netemu.recording.events import event
from netemu.recording.points import Point
from netemu.recording.traffic import trace_rows
from netemu.runfolder.folder import RunFolder
from netemu.runfolder.layout import TRACE
from netemu.runfolder.tables import TableRow
from netemu.transport.revision import Revision
from netemu.units import SECOND

NO_AGENT = -1  # the agent of a failure that is none of theirs
_OVERDUE = 3 * SECOND  # on the wall clock, after which a point goes without the silent agents

_Detail = Traffic | Trace | EpochBegan


class Steering(Protocol):
    """What changes a run's schedule of faults while it goes on."""

    def serve(self, elapsed: int) -> Mapping[int, Revision]:
        """Make the changes that are wanted at this time after T₀, and return each driver's."""

    def finish(self, length: int | None, *, cut: bool) -> None:
        """The run is over, after `length` if it came to an end. It was `cut` short on purpose."""


class Observer:
    """The `Watcher` that an engine reports to.

    stopping: the engine should end the run now.
    finishing: the same, but as if its duration were over.
    on_tick: it is told the time after T₀, as that passes on the wall clock.
    cut_short: an interrupt came before every agent had finished.
    traffic: the latest of each agent and birth.
    deaths: the events of unscheduled deaths and returns, and of nodes out of reach.
    trace: its rows, where there is no folder to write them to.
    launched, started, ended: by `time.perf_counter`.
    """

    def __init__(
        self,
        plan: Plan,
        folder: RunFolder | None,
        on_point: Callable[[Point], None],
        launched: float,
    ) -> None:
        self.plan = plan
        self.stopping = False
        self.finishing = False
        self.steering: Steering | None = None
        self.on_tick: Callable[[int], None] | None = None
        self.interrupted = False
        self.cut_short = False
        self._some_were_stopped = False
        self.curve = Curve(plan, self._write_rows, self._after_point)
        self.traffic: dict[tuple[int, int], Traffic] = {}
        self.epochs: list[EpochBegan] = []
        self.deaths: list[TableRow] = []
        self.trace: list[TableRow] = []
        self.failure: Ended | None = None
        self.divergence: Ended | None = None
        self.launched = launched
        self.started: float | None = None
        self.ended: float | None = None
        self.folder = folder
        self._on_point = on_point
        self._now = 0
        self._in_doubt: dict[int, str] = {}  # why each is unheard, until the maps drop it too
        self._sampled: dict[int, int] = {}  # the mark of each agent's latest sample
        self._held: dict[int, list[_Detail]] = defaultdict(list)  # by the first mark they count in

    def began(self, pids: Mapping[int, int]) -> None:
        """Every agent is ready, or one has been restarted."""
        self.started = self.started or time.perf_counter()
        if self.folder and pids:
            names = self.plan.graph.names
            self.folder.write_pids({names[agent]: pid for agent, pid in pids.items()})

    def hear(self, report: Report) -> None:
        """Take one report of a driver."""
        if isinstance(report, Sample):  # as nearly all are
            self._sampled[report.agent] = report.mark
            self.curve.add(report)
            return
        if isinstance(report, EpochBegan) and report.members:
            if report in self.curve.joiner.maps:
                return  # each new connection repeats the latest
            self.curve.joiner.maps.append(report)
        match report:
            case Ended():
                self._ended(report)
            case _ if not self.plan.scenario.stop_at_target:
                self._keep(report)
            # Agents run ahead of the observer, and what they do past the target is dropped.
            case EpochBegan():
                self._held[self._sampled.get(report.agent, -1) + 1].append(report)
            case _:
                self._held[report.mark].append(report)

    def hear_all(self, sample: NetworkSample) -> None:
        """Take every agent's sample of one mark."""
        if not self.curve.stopped_at:
            self.curve.joiner.add_all(sample)

    def lost(self, agent: int, cause: str, *, scheduled: bool = False) -> None:
        """An agent's process is gone. That fails any run that needs every process."""
        if not (self.plan.timing.survives_crashes and self.started):
            self.fail(cause, agent)
            return
        self._in_doubt.pop(agent, None)
        self.curve.joiner.unheard.discard(agent)
        self.curve.lose(agent, for_good=not scheduled)
        if not scheduled:
            self._note_death_or_return("died", agent, cause)
            if len(self.curve.joiner.dead) == self.plan.size:
                self.fail(f"{cause}, and it was the last", agent)

    def unheard(self, agent: int, cause: str) -> None:
        """A node is out of reach. It counts as alive for as long as the others' maps have it."""
        self._in_doubt[agent] = cause
        self._note_death_or_return("unheard", agent, cause)
        self.curve.joiner.lose_touch(agent)

    def restarted(self, agent: int) -> None:
        """A node is back before it was missed."""
        self._note_death_or_return("restarted", agent)

    def returned(self, agent: int) -> None:
        """An agent that was lost is back."""
        self._in_doubt.pop(agent, None)
        self.curve.joiner.regain(agent)
        self._note_death_or_return("returned", agent)

    def tick(self, now: int) -> None:
        """Real time has passed. Where agents may vanish, a point waits only so long for them."""
        self._now = now
        timing, joiner = self.plan.timing, self.curve.joiner
        if timing.clock is not Clock.WALL or self.ended:
            return
        if self.on_tick and joiner.next_mark:
            self.on_tick(now - self.curve.discovery.time)
        if not timing.survives_crashes:
            return
        while timing.time_of(joiner.next_mark) < min(now - _OVERDUE, timing.stop):
            joiner.close_next()

    def revisions(self) -> Mapping[int, Revision]:
        """What has been injected or healed by the last tick. Nothing is, before the first point."""
        if not (self.steering and self.curve.joiner.next_mark) or self.ended or self.finishing:
            return {}
        return self.steering.serve(self._now - self.curve.discovery.time)

    def fail(self, cause: str, agent: int = NO_AGENT, traceback: str = "") -> None:
        """End the run as failed. The first cause is the one that is reported."""
        self._ended(Ended(agent, "failed", cause=cause, traceback=traceback))

    def interrupt(self) -> None:
        """End the run in good order, at the user's wish."""
        self.interrupted = self.stopping = True

    def end_now(self) -> None:
        """Let the run have lasted until now. One that needs every frame is interrupted."""
        if self.plan.timing.survives_crashes:
            self.finishing = True
        else:
            self.interrupt()

    def finish(self) -> None:
        """The engine has returned, and nothing more will be heard."""
        curve = self.curve
        agent_failed = self.failure is not None and self.failure.agent != NO_AGENT
        if not (agent_failed or self.divergence):
            unfinished = self._some_were_stopped or curve.joiner.unfinished
            self.cut_short = self.interrupted and unfinished
            curve.close_last()
        curve.finish()
        if curve.stopped_at:
            self._forget_what_followed(curve.stopped_at)
        self._release(curve.stopped_at.mark if curve.stopped_at else LAST)
        if self.steering:
            self.steering.finish(self._length(), cut=self.finishing)
        self.check_folder()

    def check_folder(self) -> None:
        """Fail a run whose folder can no longer be written."""
        if self.folder and self.folder.failure and not self.failure:
            self.fail(self.folder.failure)

    def _length(self) -> int | None:
        """None if the run ended in a failure or at its target, which a replay finds by itself."""
        if self.failure or self.divergence or self.curve.stopped_at or not self.curve.rows:
            return None
        return round(float(self.curve.rows[-1]["time"]) * SECOND)

    def _write_rows(self, new: Sequence[TableRow]) -> None:
        if self.folder:
            self.folder.add_samples(self.curve.rows, len(new))

    def _after_point(self, point: Point) -> None:
        if self.curve.stopped_at:
            self.stopping = True
        self._release(min(point.mark, self.curve.kept_until))
        for agent in sorted(set(self._in_doubt).difference(*point.snapshot.parts)):
            cause = f"{self._in_doubt.pop(agent)}, and the others' maps have lost it"
            self._note_death_or_return("died", agent, cause)
        self._on_point(point)
        self.check_folder()

    def _release(self, until: int) -> None:
        """Keep what was held for the marks up to this one, in the same order on every engine."""
        for mark in sorted(mark for mark in self._held if mark <= until):
            for report in sorted(self._held.pop(mark), key=lambda report: report.agent):
                self._keep(report)

    def _keep(self, report: _Detail) -> None:
        match report:
            case Traffic():
                self.traffic[report.agent, report.born] = report
            case EpochBegan():
                self.epochs.append(report)
            case Trace() if self.folder:
                self.folder.add(TRACE, list(trace_rows(self.plan, report)))
            case Trace():
                self.trace.extend(trace_rows(self.plan, report))

    def _forget_what_followed(self, end: Point) -> None:
        """Whatever befell the agents after the target is no part of the run."""
        self.failure = self.divergence = None
        self.cut_short = False
        self.deaths = [death for death in self.deaths if death["time"] <= end.counts["time"]]

    def _note_death_or_return(self, kind: str, agent: int, cause: str = "") -> None:
        when = self._now - self.plan.timing.start
        self.deaths.append(event(when, kind, [self.plan.graph.names[agent]], cause))

    def _ended(self, report: Ended) -> None:
        self.ended = time.perf_counter()
        if report.how == "stopped":
            self._some_were_stopped = True
        elif report.how == "failed":
            self.failure = self.failure or report
            self.stopping = True
        elif report.how == "diverged":
            # On the virtual clock the others halt by themselves, at the same point on every run.
            known = [report, self.divergence or report]
            self.divergence = min(known, key=lambda ended: (ended.time, ended.agent))
            self.stopping |= self.plan.timing.survives_crashes
