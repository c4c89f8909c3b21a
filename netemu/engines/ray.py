"""The ray engine: one actor an agent, dealt over the cluster. ZeroMQ still carries the protocol."""

import os
import socket
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from importlib.util import find_spec
from itertools import cycle
from typing import Any

import uvloop

from netemu.driver import Bundle
from netemu.engines.carry import Carrier
from netemu.engines.conductor import Conductor
from netemu.engines.interface import Fleet, Watcher
from netemu.engines.line import Line
from netemu.engines.node import serve
from netemu.engines.parcel import AgentParcel, seal, unseal
from netemu.engines.security import OBSERVER, make_keyrings
from netemu.engines.wiring import STARTUP_LIMIT, Address, wire
from netemu.errors import InputError
from netemu.threads import blas_settings


class Agent:
    """The actor. It takes a port at once, so that its senders can be told where it listens."""

    def address(self) -> Address:
        self._listening = socket.create_server((host := _own_address(), 0))
        return Address(f"{host}:{self._listening.getsockname()[1]}", host)

    def run(self, sealed: bytes) -> None:
        parcel = unseal("node", sealed, "its bundle")
        self._listening.setblocking(False)
        uvloop.run(
            serve(
                parcel.bundle,
                replace(parcel.wiring, listening=self._listening.detach()),
                alone=True,
            )
        )


class Ray(Fleet):
    """It joins the cluster that Ray finds, or else starts one on this machine."""

    def __init__(self) -> None:
        if not find_spec("ray"):
            raise InputError("the ray engine needs Ray; pip install 'netemu[ray]'")
        os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
        import ray

        self._ray = ray
        self._guest = ray.is_initialized()  # in the user's own session, which must outlive the run
        self._actors: list[Any] = []
        self._calls: dict[Any, int] = {}

    def check(self, agents: int, degree: int) -> None:
        try:
            if not self._guest:
                self._ray.init(include_dashboard=False, logging_level="ERROR")
        except (ConnectionError, ValueError, self._ray.exceptions.RayError) as error:
            raise InputError(f"the ray engine cannot reach its cluster: {error}") from None

    def run(self, bundles: Sequence[Bundle], watcher: Watcher) -> None:
        addresses = self._place(len(bundles), watcher)
        if watcher.stopping:
            return
        keys, carrier = make_keyrings(bundles), Carrier(bundles[0])
        with closing(Line(f"tcp://{_own_address()}:*", bundles, keys[OBSERVER])) as line:
            observer = Address(line.address.removeprefix("tcp://"))
            for agent, bundle in enumerate(bundles):
                wiring = wire(bundle, addresses, observer, keys[agent], STARTUP_LIMIT)
                sealed = seal("node", carrier.dumps(AgentParcel(bundle, wiring)))
                self._calls[self._actors[agent].run.remote(sealed)] = agent
            Conductor(line, bundles, self, watcher).run(STARTUP_LIMIT)

    def deaths(self) -> Iterator[tuple[int, str]]:
        for call in self._ray.wait(list(self._calls), timeout=0)[0]:
            try:
                self._ray.get(call)
                cause = "its actor ended"
            except self._ray.exceptions.RayError as error:
                said, *_ = str(getattr(error, "cause", error)).partition("\n")
                cause = f"its actor failed: {said.rstrip('.')}"
            yield self._calls.pop(call), cause

    def close(self) -> None:
        for actor in self._actors:
            self._ray.kill(actor)
        if not self._guest:
            self._ray.shutdown()

    def _place(self, agents: int, watcher: Watcher) -> list[Address]:
        """An agent mostly waits, so it reserves no CPU, and any number of them fit."""
        from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

        ray = self._ray
        alive = [node for node in ray.nodes() if node["Alive"]]
        nodes = cycle([node for node in alive if node["Resources"].get("CPU")] or alive)
        actor = ray.remote(num_cpus=0, runtime_env={"env_vars": blas_settings()})(Agent)
        for _ in range(agents):
            there = NodeAffinitySchedulingStrategy(next(nodes)["NodeID"], soft=False)
            self._actors.append(actor.options(scheduling_strategy=there).remote())
        asked = [actor.address.remote() for actor in self._actors]
        for _ in range(int(STARTUP_LIMIT)):
            if not ray.wait(asked, num_returns=agents, timeout=1)[1] or watcher.stopping:
                break
        return [] if watcher.stopping else list(ray.get(asked, timeout=1))


def _own_address() -> str:
    import ray

    return str(ray.util.get_node_ip_address())
