"""The kinds of fault, and their registry."""

from collections.abc import Iterable, Mapping, Set
from dataclasses import replace
from random import Random
from typing import Any, ClassVar, Self

from netemu.faults.base import Fault, LinkFault, Targets
from netemu.faults.messages import Delay, Drop, Duplicate
from netemu.network import Health
from netemu.network.model import LINK_SETTINGS
from netemu.network.settings import Rule, Setting
from netemu.vectors import Edge


class Crash(Fault):
    """Agents lose all their state, and start again from x₀ when it ends."""

    kind = "crash"
    ending = "restart"
    chaos_weight = 2  # a restart is what protocols get wrong most easily

    def on_agent(self) -> Health:
        return Health("crashed")

    def blocks_sync(self) -> bool:
        """Even if it ends: the agent has forgotten the exchange that the others wait in."""
        return True


class Pause(Fault):
    """Agents stop, and keep their state."""

    kind = "pause"
    ending = "resume"

    def on_agent(self) -> Health:
        return Health("paused")


class Slow(Fault):
    """Agents' gradients take `factor` times as long."""

    kind = "slow"
    ending = "recover"
    keys: ClassVar = {"factor": Setting(float, Rule(least=1, most=1e6))}

    @classmethod
    def draw(cls, rng: Random, targets: Targets) -> dict[str, Any]:
        """From hardly slower to so slow that the agent is taken for dead."""
        return super().draw(rng, targets) | {"factor": rng.choice([1.5, 2, 3, 10, 50])}

    def on_agent(self) -> Health:
        return Health(slowdown=self.settings["factor"])

    def idle_note(self, gradient_time: int) -> str | None:
        if gradient_time:
            return None
        return "slows gradients, and this run spends no time on any"


class Partition(Fault):
    """Every link between some agents and the rest is cut."""

    kind = "partition"
    ending = "heal"

    @classmethod
    def draw(cls, rng: Random, targets: Targets) -> dict[str, Any]:
        return {"nodes": targets.some_agents(rng, spared=1)}

    def placed(self, edges: Iterable[Edge]) -> Self:
        """It names agents, but strikes the links that cross to the other side."""
        side = self.nodes
        crossing = frozenset(
            (sender, receiver)
            for sender, receiver in edges
            if (sender in side) != (receiver in side)
        )
        if not crossing:
            raise ValueError("a partition names the agents of one side, not all")
        return replace(self, nodes=frozenset(), edges=crossing)

    def on_link(self) -> None:
        return None


class Cut(Fault):
    """One-way links carry nothing."""

    kind = "cut"
    ending = "repair"
    target = "links"

    def on_link(self) -> None:
        return None


class Degrade(LinkFault):
    """Links take other settings."""

    kind = "degrade"
    ending = "restore"
    keys: ClassVar = {key: one._replace(optional=True) for key, one in LINK_SETTINGS.items()}

    @classmethod
    def check(cls, given: Set[str]) -> None:
        if given.isdisjoint(cls.keys):
            raise ValueError("a degrade fault needs a link setting, such as loss or latency")
        super().check(given)

    @classmethod
    def draw(cls, rng: Random, targets: Targets) -> dict[str, Any]:
        """Worse than any link that the chaos search begins with."""
        worse: list[dict[str, Any]] = [{"loss": 0.6}, {"loss": 0.8}, {"latency": "60ms"}]
        return super().draw(rng, targets) | rng.choice(worse)

    def on_link(self) -> Mapping[str, Any]:
        return self.settings


# The chaos search draws by position, so a new kind goes last.
KINDS: dict[str, type[Fault]] = {
    fault.kind: fault
    for fault in (Crash, Pause, Slow, Partition, Cut, Degrade, Drop, Delay, Duplicate)
}
