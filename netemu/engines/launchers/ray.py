"""The ray engine: one actor an agent, dealt over the cluster. ZeroMQ still carries the protocol."""

import os
import socket
import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from importlib.util import find_spec
from itertools import cycle
from typing import Any

import uvloop

from netemu.driver import Bundle
from netemu.engines.bundle_file import AgentFile, pack, tcp_agent_files, unpack
from netemu.engines.coordinator import Coordinator
from netemu.engines.interface import NodeExit, Supervisor, Watcher
from netemu.engines.node import serve
from netemu.engines.pickling import CodePickler
from netemu.errors import InputError
from netemu.host.quotas import allow_most_open_files, require_open_files
from netemu.threads import blas_settings
from netemu.transport.endpoints import STARTUP_LIMIT, Address
from netemu.transport.zeromq.control_server import ControlServer
from netemu.transport.zeromq.security import OBSERVER, make_keyrings

_CONNECT_LIMIT = 10.0  # seconds for the head of a cluster to take a connection
_LOOK_EVERY = 0.2  # seconds between looks at whether to stop


class AgentActor:
    """The Ray actor that runs one node."""

    def listen(self) -> Address:
        """Take a port at once, so that the agent's senders can be told where it listens."""
        host = _own_address()
        self._inbox = socket.create_server((host, 0))
        _, port = self._inbox.getsockname()
        return Address(f"{host}:{port}", host)

    def run(self, packed: bytes) -> None:
        """Run the node of this bundle file, on the port that was taken."""
        file: AgentFile = unpack("node", packed, "its bundle")
        allow_most_open_files()
        self._inbox.setblocking(False)
        endpoints = replace(file.endpoints, inbox_descriptor=self._inbox.detach())
        uvloop.run(serve(file.bundle, endpoints, alone=True))


class RayEngine(Supervisor):
    """An `Engine`. It joins the cluster that Ray finds, or else starts one on this host."""

    def __init__(self) -> None:
        if not find_spec("ray"):
            raise InputError("the ray engine needs Ray; pip install 'netemu[ray]'")
        os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
        import ray

        self._ray = ray
        self._in_users_session = ray.is_initialized()  # which must outlive the run
        self._actors: list[Any] = []
        self._agents: dict[Any, int] = {}  # by the future of the actor's `run`

    def check(self, agents: int, degree: int) -> None:
        """Any number of actors fit, if the cluster can be reached."""
        require_open_files(agents, "use --engine sim")
        if self._ray.is_initialized():
            return
        try:
            _require_listening(os.environ.get("RAY_ADDRESS", ""))
            self._ray.init(include_dashboard=False, logging_level="ERROR")
        except (OSError, ValueError, self._ray.exceptions.RayError) as error:
            raise InputError(f"the ray engine cannot reach its cluster: {error}") from None

    def run(self, bundles: Sequence[Bundle], watcher: Watcher) -> None:
        """Place the actors, learn their addresses, and then send each its bundle file."""
        self._place(len(bundles))
        addresses = self._addresses(watcher)
        if watcher.stopping:
            return
        keys, pickler = make_keyrings(bundles), CodePickler(bundles[0])
        any_port = f"tcp://{_own_address()}:*"
        with closing(ControlServer(any_port, bundles, keys[OBSERVER])) as server:
            observer = Address(server.address.removeprefix("tcp://"))
            for agent, file in enumerate(tcp_agent_files(bundles, addresses, observer, keys)):
                if watcher.stopping:
                    return
                future = self._actors[agent].run.remote(pack("node", pickler.dumps(file)))
                self._agents[future] = agent
            Coordinator(server, bundles, self, watcher).run(STARTUP_LIMIT)

    def exits(self) -> Iterator[NodeExit]:
        """The actors whose `run` has returned or failed."""
        done, _ = self._ray.wait(list(self._agents), timeout=0)
        for future in done:
            try:
                self._ray.get(future)
                cause = "its actor ended"
            except self._ray.exceptions.RayError as error:
                first_line, _, _ = str(getattr(error, "cause", error)).partition("\n")
                cause = f"its actor failed: {first_line.rstrip('.')}"
            yield NodeExit(self._agents.pop(future), cause)

    def close(self) -> None:
        """Kill the actors, and leave the cluster unless the session is the user's."""
        for actor in self._actors:
            self._ray.kill(actor)
        if not self._in_users_session:
            self._ray.shutdown()

    def _place(self, agents: int) -> None:
        """An agent mostly waits, so it reserves no CPU, and any number of them fit."""
        from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

        alive = [host for host in self._ray.nodes() if host["Alive"]]
        hosts = cycle([host for host in alive if host["Resources"].get("CPU")] or alive)
        actor = self._ray.remote(num_cpus=0, runtime_env={"env_vars": blas_settings()})(AgentActor)
        for _ in range(agents):
            there = NodeAffinitySchedulingStrategy(next(hosts)["NodeID"], soft=False)
            self._actors.append(actor.options(scheduling_strategy=there).remote())

    def _addresses(self, watcher: Watcher) -> list[Address]:
        futures = [actor.listen.remote() for actor in self._actors]
        deadline = time.monotonic() + STARTUP_LIMIT
        while not watcher.stopping:
            _, pending = self._ray.wait(futures, num_returns=len(futures), timeout=_LOOK_EVERY)
            if not pending:
                return list(self._ray.get(futures, timeout=_CONNECT_LIMIT))
            if time.monotonic() > deadline:
                raise TimeoutError(f"{len(pending)} actors did not start in {STARTUP_LIMIT:g} s")
        return []


def _require_listening(address: str) -> None:
    """Ray itself retries a dead "host:port" for minutes, in calls that hear no signal."""
    host, _, port = address.rpartition(":")
    if host and port.isdigit() and "://" not in host:
        try:
            socket.create_connection((host.strip("[]"), int(port)), _CONNECT_LIMIT).close()
        except (OSError, OverflowError) as error:
            raise ConnectionError(f"RAY_ADDRESS is {address}: {error}") from None


def _own_address() -> str:
    import ray

    return str(ray.util.get_node_ip_address())
