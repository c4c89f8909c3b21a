"""The launcher's side of live faults: it keeps the schedule, the drivers and scenario.toml in step.

A request is taken only if a scenario with that fault in it would run, since the record must replay.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from netemu.agent import Pacing
from netemu.errors import InputError
from netemu.faults import Fault, Schedule, active
from netemu.faults.schedule import LinkChanges
from netemu.live.injected import Selection, begun, checked, healed, in_words, reach
from netemu.live.mailbox import MAILBOX, Mailbox, Message
from netemu.plan.discovery import refuse_hopeless_links
from netemu.plan.network import Names, Network
from netemu.plan.pacing import is_sync
from netemu.plan.packets import datagram_bytes
from netemu.plan.plan import Plan
from netemu.plan.repeats import checked_horizon
from netemu.recording.resolved import as_it_ran
from netemu.runfolder.folder import RunFolder, cannot_write
from netemu.runfolder.reading import read_scenario
from netemu.scenario.faults import FaultTable
from netemu.transport.revision import Revision
from netemu.units import MILLISECOND, NEVER, SECOND

_FOR_GOOD = NEVER - 1  # only a fault with no `until` outlasts it


class LiveFaults:
    """The `Steering` of a run on the wall clock. `scenario` is the text of its scenario.toml."""

    def __init__(self, plan: Plan, folder: RunFolder) -> None:
        self.scenario = self._planned_scenario = read_scenario(folder.path)
        self._plan = plan
        self._folder = folder
        self._names = Names(plan.graph, plan.network.models)
        self._planned = list(plan.network.faults)
        self._injected: list[FaultTable] = []
        self._series: list[Fault] = []  # those of the injected faults that repeat
        self._elapsed = 0  # at the last call of `serve`
        self._latest = 0  # the time of the last request
        self._revised: set[int] = set()  # agents whose drivers are yet to be told
        try:
            self._mailbox = Mailbox(folder.path)
        except OSError as error:
            raise InputError(cannot_write(folder.path / MAILBOX, error)) from None

    def serve(self, elapsed: int) -> dict[int, Revision]:
        """Answer the requests that are waiting, at this time after T₀."""
        earlier, self._elapsed = self._elapsed, elapsed
        grown = [
            one for one in self._series if self._turns(one, earlier) != self._turns(one, elapsed)
        ]
        if grown:
            self._reschedule(self._faults_with(self._injected), changed=grown)
        for path, request in self._mailbox.take():
            # No two requests share a time, so whatever is healed has lasted.
            self._latest = now = (max(elapsed, self._latest) // MILLISECOND + 1) * MILLISECOND
            try:
                faults = self._obey(request, now)
                answer = {"time": now / SECOND, "faults": list(map(in_words, faults))}
            except InputError as error:
                answer = {"refusal": str(error)}
            self._mailbox.answer(path, answer)
        return self._take_revisions() if self._revised else {}

    def finish(self, length: int | None, *, cut: bool) -> None:
        """The run is over, after `length` if it came to its end. It was `cut` short on purpose.

        A replay must last as long to meet the same faults, whatever the agents' pace has been.
        """
        self._mailbox.close()
        if length and (self._injected or cut) and self._plan.timing.pacing is Pacing.ASYNC:
            self._record(length)

    def _obey(self, request: Message, now: int) -> list[Fault]:
        """Return the faults that begin or end."""
        if now >= self._plan.timing.duration:
            raise InputError(f"the run in {self._folder.path} has come to its end")
        match request:
            case {"inject": keys}:
                return self._inject(begun(checked(FaultTable, keys), now))
            case {"heal": keys}:
                return self._heal(checked(Selection, keys), now)
        raise InputError("the run does not know this request; use the netemu that started it")

    def _inject(self, table: FaultTable) -> list[Fault]:
        fault = self._place(table)
        if fault.repeat:
            checked_horizon([*self._series, fault], self._plan.draft)
        injected = [*self._injected, table]
        faults = self._faults_with(injected)
        self._check(replace(self._plan.network, faults=Schedule(faults)))
        self._adopt(injected, faults, changed=[fault])
        return [fault]

    def _heal(self, which: Selection, now: int) -> list[Fault]:
        for name in which.nodes or []:
            self._names.agent(name, "heal")
        self._names.edges(which.links or [], "heal")
        tables, ended = [], []
        for table in self._injected:
            first, *rest = healed(table, which, now)
            tables += [first, *rest]
            if first is not table:
                ended.append(self._place(first))
        if not ended and not which.is_everything:
            raise InputError(
                "heal: no injected fault that is in force names those agents or links; "
                "name none to heal all"
            )
        if self._plan.timing.pacing is Pacing.SYNC:
            self._refuse_to_wake(ended, now)
        if ended:
            self._adopt(tables, self._faults_with(tables), changed=ended)
        return ended

    def _refuse_to_wake(self, ended: Sequence[Fault], now: int) -> None:
        """A sync driver leaps to the end of a pause as it begins."""
        in_force = active(self._plan.network.faults, now)
        if _halted(ended) & _halted(in_force):
            raise InputError("heal: under sync pacing a pause runs its time; heal when it is over")

    def _place(self, table: FaultTable) -> Fault:
        """Its source is not its place in the file, which moves when an earlier entry is split."""
        source = f"the {table.kind} injected at {table.at / SECOND:g} s"
        return replace(self._names.fault(table, table.kind), source=source)

    def _horizon(self, fault: Fault, now: int) -> int:
        return min(reach(fault, now), self._plan.timing.duration)

    def _turns(self, fault: Fault, now: int) -> int:
        return len(fault.starts(self._horizon(fault, now)))

    def _faults_with(self, injected: Sequence[FaultTable]) -> list[Fault]:
        """The injected ones follow the scenario's own and precede churn, as in a replay."""
        turns = []
        for fault in map(self._place, injected):
            turns += fault.turns(self._horizon(fault, self._elapsed))
        listed = [fault for fault in self._planned if fault.source]
        churn = [fault for fault in self._planned if not fault.source]
        return [*listed, *turns, *churn]

    def _check(self, network: Network) -> None:
        """Raise InputError if the run could not go on, or be replayed, on this network."""
        plan = self._plan
        is_sync(plan.scenario, plan.method.protocol, network)
        refuse_hopeless_links(network, plan.draft.rehearsal.whole)
        datagram_bytes(plan.scenario, network, plan.timing.pacing)
        lasting = [fault for fault in network.faults if fault.until > _FOR_GOOD]
        if plan.timing.duration == NEVER and not network.parts(lasting):
            raise InputError(
                "that would leave no agent to do the run's iterations; give the fault a duration, "
                "or the run one"
            )

    def _adopt(
        self, injected: list[FaultTable], faults: Sequence[Fault], changed: Sequence[Fault]
    ) -> None:
        self._injected = injected
        self._series = [self._place(table) for table in injected if table.every]
        self._reschedule(faults, changed)
        self._record()

    def _reschedule(self, faults: Sequence[Fault], changed: Sequence[Fault]) -> None:
        self._plan.network.faults.reset(faults)
        for fault in changed:
            self._revised |= fault.nodes | {receiver for _, receiver in fault.edges}
            if fault.on_messages():  # which it may know by the senders' stamps
                self._revised |= {sender for sender, _ in fault.edges}

    def _record(self, length: int | None = None) -> None:
        self.scenario = as_it_ran(self._planned_scenario, self._plan, self._injected, length)
        self._folder.write_scenario(self.scenario)

    def _take_revisions(self) -> dict[int, Revision]:
        network, revised = self._plan.network, self._revised
        self._revised = set()
        links: dict[int, dict[int, LinkChanges]] = {agent: {} for agent in revised}
        for sender, receiver in network.faults.edges:
            if receiver in revised:
                links[receiver][sender] = network.link_changes((sender, receiver))
        stamps = network.needs_stamps
        return {
            agent: Revision(network.health_changes(agent), links[agent], stamps)
            for agent in revised
        }


def _halted(faults: Iterable[Fault]) -> set[int]:
    return {agent for fault in faults if not fault.on_agent().up for agent in fault.nodes}
