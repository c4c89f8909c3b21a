"""What every kind of fault answers, and the answers that suit most.

A fault says only what it would do alone. `Schedule` settles what happens where faults overlap.
"""

from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from random import Random
from typing import Any, ClassVar, Literal, NamedTuple, Self

from netemu.network import Health
from netemu.network.rules import MessageRule
from netemu.network.settings import Setting
from netemu.units import NEVER
from netemu.vectors import Edge


class Targets(NamedTuple):
    """What the chaos search may strike. With `two_way`, a link is struck in both directions."""

    names: Sequence[str]
    edges: Sequence[Edge]
    two_way: bool

    def some_agents(self, rng: Random, spared: int = 0) -> list[str]:
        """One agent, two, or all but `spared`. One is likeliest, since it is easiest to read."""
        count = rng.choice([1, 1, 2, len(self.names)])
        return sorted(rng.sample(self.names, min(count, len(self.names) - spared)))

    def some_links(self, rng: Random) -> list[list[str]]:
        """One link or two, each as [sender, receiver]."""
        edges = set(rng.sample(self.edges, rng.randint(1, 2)))
        if self.two_way:
            edges |= {(receiver, sender) for sender, receiver in edges}
        return [[self.names[sender], self.names[receiver]] for sender, receiver in sorted(edges)]


class Repeat(NamedTuple):
    """A fault begins again `every` so often, and the whole series is over at `until`."""

    every: int
    until: int = NEVER


@dataclass(frozen=True)
class Fault:
    """A fault on numbered agents and links, in force from `at` to just before `until`.

    Times are nanoseconds after T₀. Each subclass is a kind: it sets the class variables, and
    overrides `on_agent`, `on_link` or `on_messages`. One with a `repeat` acts as its first turn.
    """

    kind: ClassVar[str]  # its name in scenario files and in events.csv
    ending: ClassVar[str]  # the name of its end in events.csv
    target: ClassVar[Literal["nodes", "links"]] = "nodes"  # the key that says what it strikes
    keys: ClassVar[Mapping[str, Setting]] = {}  # its own settings
    fills_its_turn: ClassVar[bool] = False  # whether one turn may last until the next begins
    chaos_weight: ClassVar[int] = 1  # how often the chaos search draws it, beside other kinds

    at: int = 0
    until: int = NEVER
    nodes: frozenset[int] = frozenset()
    edges: frozenset[Edge] = frozenset()
    settings: Mapping[str, Any] = field(default_factory=dict)
    named: tuple[str, ...] = ()  # its agents or links as the user gave them, for events.csv
    source: str = ""  # where the user wrote it, such as "faults[2]"
    repeat: Repeat | None = None

    @classmethod
    def needs(cls) -> set[str]:
        """The keys that a fault of this kind must have."""
        return {cls.target} | {key for key, setting in cls.keys.items() if not setting.optional}

    @classmethod
    def check(cls, given: Set[str]) -> None:
        """Raise a ValueError unless these keys, with `kind` and the times, make such a fault."""
        missing = cls.needs() - given
        if missing:
            raise ValueError(f"a {cls.kind} fault needs {min(missing)}")
        extra = given - {cls.target, *cls.keys}
        if extra:
            raise ValueError(f"a {cls.kind} fault takes no {min(extra)}")

    @classmethod
    def draw(cls, rng: Random, targets: Targets) -> dict[str, Any]:
        """Random keys for the chaos search, as a scenario has them, but `kind` and the times.

        A kind with keys that it needs must add them.
        """
        if cls.target == "links":
            return {"links": targets.some_links(rng)}
        return {"nodes": targets.some_agents(rng)}

    def placed(self, edges: Iterable[Edge]) -> Self:
        """The fault on a graph with these links. It raises a ValueError if it does not fit.

        By default, a kind that names agents and acts on links strikes all of those agents' links.
        """
        if self.target == "links" or self.on_link() == {}:
            return self
        return replace(self, edges=frozenset(e for e in edges if not self.nodes.isdisjoint(e)))

    def starts(self, horizon: int) -> range:
        """Those of its turns that begin before `horizon`, and that of the first in any case."""
        if self.repeat is None:
            return range(self.at, self.at + 1)
        end = max(min(self.repeat.until, horizon), self.at + 1)
        return range(self.at, end, self.repeat.every)

    def turns(self, horizon: int) -> list[Self]:
        """A fault for each of `starts`. The last keeps the `repeat`, and so stands for the rest."""
        if self.repeat is None:
            return [self]
        length, end = self.until - self.at, self.repeat.until
        *earlier, last = (
            replace(self, at=at, until=min(at + length, end), repeat=None)
            for at in self.starts(horizon)
        )
        return [*earlier, replace(last, repeat=self.repeat)]

    def on_agent(self) -> Health:
        """The health that it gives each of its `nodes`."""
        return Health()

    def on_link(self) -> Mapping[str, Any] | None:
        """The settings that it gives each of its `edges`, or None if they carry nothing."""
        return {}

    def on_messages(self) -> MessageRule | None:
        """The rule by which it chooses single messages on each of its `edges`, if it has one."""
        return None

    def blocks_sync(self) -> bool:
        """Whether an agent that waits for every message would wait for ever."""
        stops_for_good = not self.on_agent().up and self.until == NEVER
        return stops_for_good or self.on_link() is None

    def idle_note(self, gradient_time: int) -> str | None:
        """Why it did nothing, if so, in a run that spent `gradient_time` on gradients."""
        return None

    @property
    def listed(self) -> bool:
        """Whether the user wrote it, who is told if it does nothing."""
        return bool(self.source)

    @property
    def routine(self) -> bool:
        """Whether it is part of the network's ordinary life, which leaves the optimum as it is."""
        return False

    @property
    def factor(self) -> float:
        """How many times as long its agents' gradients take."""
        return self.on_agent().slowdown

    @property
    def detail(self) -> str:
        """Its settings, as events.csv shows them."""
        return ", ".join(
            f"{key} {self.keys[key].written(value)}" for key, value in self.settings.items()
        )


class LinkFault(Fault):
    """A kind that strikes the `links` that it names and all those of its `nodes`, or else all."""

    target = "links"

    @classmethod
    def needs(cls) -> set[str]:
        return super().needs() - {"links"}

    @classmethod
    def check(cls, given: Set[str]) -> None:
        super().check(given - {"nodes"})

    def placed(self, edges: Iterable[Edge]) -> Self:
        if self.nodes:
            theirs = {edge for edge in edges if not self.nodes.isdisjoint(edge)}
            return replace(self, nodes=frozenset(), edges=self.edges | theirs)
        return self if self.edges else replace(self, edges=frozenset(edges))
