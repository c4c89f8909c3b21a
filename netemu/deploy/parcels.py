"""From a scenario to every party's bundle file, for containers or for real hosts."""

import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from threadpoolctl import threadpool_limits

from netemu.deploy.hosts import Hosts
from netemu.deploy.observer import ObserverParcel
from netemu.deploy.rows import without_rows
from netemu.engines.carry import Carrier
from netemu.engines.docker import services
from netemu.engines.parcel import AgentParcel, Role
from netemu.engines.security import OBSERVER, make_keyrings
from netemu.engines.wiring import Address, wire
from netemu.plan.plan import Plan
from netemu.plan.topology import build_graph
from netemu.prepare import make_plan
from netemu.recording.resolved import write_scenario
from netemu.scenario.model import Scenario


class Parcels:
    def __init__(self, scenario: Scenario, hosts: Hosts | None, wait: float) -> None:
        update = {"engine": "processes" if hosts else "compose"}
        if hosts and "clock" not in scenario.model_fields_set:
            update["clock"] = "wall"
        graph = build_graph(scenario.topology, scenario.seed)
        self._places = hosts.places(graph.names) if hosts else []
        with threadpool_limits(1):
            self.plan = make_plan(scenario.model_copy(update=update), graph)
        self.carrier = Carrier(self.plan.bundles[0])
        self._hosts, self._wait = hosts, wait
        self._keys = make_keyrings(self.plan.bundles)
        self._observer = hosts.observer.where if hosts else services.OBSERVER_ADDRESS

    def __iter__(self) -> Iterator[tuple[str, Role, bytes]]:
        """The name, the role and the pickle of each, the observer's last."""
        names = self.plan.graph.names
        addresses = [place.where for place in self._places] or services.addresses(names)
        for agent, name in enumerate(services.service_names(names)):
            yield name, "node", self.carrier.dumps(self._agent(agent, addresses))
        plan, files = self._observed(), _first_files(self.plan)
        parcel = ObserverParcel(plan, files, self._observer.bound, self._keys[OBSERVER], self._wait)
        yield "observer", "observe", self.carrier.dumps(parcel)

    def _agent(self, agent: int, addresses: Sequence[Address]) -> AgentParcel:
        bundle = self.plan.bundles[agent]
        wiring = wire(bundle, addresses, self._observer, self._keys[agent], self._wait)
        parcel = AgentParcel(bundle, wiring, saves=self._hosts is not None)
        if self._hosts and (path := self._places[agent].data):
            return without_rows(parcel, self.plan, path, self._hosts.rows)
        return parcel

    def _observed(self) -> Plan:
        plan = self.plan
        if not self._hosts:
            return plan
        problem = plan.problem
        if self._hosts.rows:
            description = f"{problem.kind} on the hosts' own {self._hosts.rows:,} rows"
            problem = replace(problem, description=description, convex=False, known=False)
        scenario = plan.scenario.model_copy(update={"engine": "hosts"})
        return replace(plan, scenario=scenario, problem=problem)


def _first_files(plan: Plan) -> dict[str, bytes]:
    with tempfile.TemporaryDirectory() as folder:
        write_scenario(plan, Path(folder, "scenario.toml"))
        return {path.name: path.read_bytes() for path in Path(folder).iterdir()}
