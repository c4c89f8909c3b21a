"""From a scenario to every party's bundle file, for containers or for real hosts."""

import tempfile
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from netemu.deploy.hosts import Hosts
from netemu.deploy.observer import ObserverFile
from netemu.deploy.rows import sample_columns, without_rows
from netemu.engines.bundle_file import AgentFile, pack, tcp_agent_files
from netemu.engines.docker import compose_file
from netemu.engines.pickling import CodePickler
from netemu.errors import InputError
from netemu.host.blas import one_thread
from netemu.plan.plan import Plan
from netemu.plan.topology import graph_of
from netemu.prepare import make_plan
from netemu.recording.resolved import write_scenario
from netemu.scenario.model import Scenario
from netemu.transport.endpoints import Address
from netemu.transport.zeromq.security import OBSERVER, make_keyrings


class PackedFile(NamedTuple):
    """The bytes of a bundle file, and whose it is: "observer", or as in "agent-ada"."""

    party: str
    packed: bytes


class Deployment:
    """A planned run with fresh keys: on these `hosts`, or with None in containers.

    Each party will wait `wait` seconds for the others. Bad input raises InputError.
    """

    def __init__(self, scenario: Scenario, hosts: Hosts | None, wait: float) -> None:
        graph = graph_of(scenario)
        self._observer: Address | None = None
        if hosts:
            settings = {"engine": "processes"}  # it is planned as they are
            if "clock" not in scenario.model_fields_set:
                settings["clock"] = "wall"
            self._addresses = [entry.resolved for entry in hosts.entries(graph.names)]
            if hosts.observer:
                self._observer = hosts.observer.resolved
        else:
            settings = {"engine": "compose"}
            self._addresses = compose_file.addresses(graph.names)
            self._observer = compose_file.OBSERVER_ADDRESS
        with one_thread():
            self.plan = make_plan(scenario.model_copy(update=settings), graph)
        if not self._observer:
            _require_fit_for_no_observer(self.plan)
        self.pickler = CodePickler(self.plan.bundles[0])
        self._hosts = hosts
        self._wait = wait
        self._keys = make_keyrings(self.plan.bundles)

    def files(self) -> Iterator[PackedFile]:
        """The agents' in order, and then the observer's if there is one."""
        plan = self.plan
        parties = compose_file.service_names(plan.graph.names)
        files = tcp_agent_files(
            plan.bundles, self._addresses, self._observer, self._keys, self._wait
        )
        for party, file in zip(parties, files, strict=True):
            yield PackedFile(party, pack("node", self.pickler.dumps(self._for_its_host(file))))
        if not self._observer:
            return
        observer = ObserverFile(
            self._observed_plan(),
            _first_files(plan),
            self._observer.bound,
            self._keys[OBSERVER],
            self._wait,
            self._hosts.rows if self._hosts else None,
        )
        packed = pack("observe", self.pickler.dumps(observer))
        yield PackedFile(compose_file.OBSERVER_SERVICE, packed)

    def _for_its_host(self, file: AgentFile) -> AgentFile:
        if not self._hosts:
            return file
        file = replace(file, saves_x=True)
        entry = self._hosts.agents[file.bundle.name]
        if entry.data:
            return without_rows(file, self.plan, entry, self._hosts.all_rows, self._columns)
        return file

    @cached_property
    def _columns(self) -> tuple[str, ...]:
        return sample_columns(self.plan)

    def _observed_plan(self) -> Plan:
        """On real hosts the engine is called "hosts", and f is unknown if the rows are."""
        plan = self.plan
        if not self._hosts:
            return plan
        problem = plan.problem
        if self._hosts.all_rows:
            description = f"{problem.kind} on the hosts' own {self._hosts.all_rows:,} rows"
            problem = replace(problem, description=description, convex=False, known=False)
        scenario = plan.scenario.model_copy(update={"engine": "hosts"})
        return replace(plan, draft=replace(plan.draft, scenario=scenario), problem=problem)


def _require_fit_for_no_observer(plan: Plan) -> None:
    scenario, problem = plan.scenario, None
    if not plan.timing.survives_crashes:
        problem = "agents cannot wait for each other; use the wall clock and async pacing"
    elif not scenario.duration:
        problem = "only time can tell all agents when to stop; give a duration"
    elif scenario.stop_at_target:
        problem = "nobody measures the target; leave out stop_at_target"
    if problem:
        raise InputError(f"the hosts file has no observer, so {problem}")


def _first_files(plan: Plan) -> dict[str, bytes]:
    with tempfile.TemporaryDirectory() as folder:
        write_scenario(plan, Path(folder, "scenario.toml"))
        return {path.name: path.read_bytes() for path in Path(folder).iterdir()}
