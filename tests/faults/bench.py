"""Agents and drivers driven by hand, and short ways to write a fault."""

import os
from collections import defaultdict

import numpy as np

from netemu.agent import Agent, Discovery, LinkTerms, Pacing, Setup, Steps
from netemu.agent.payload import unpack_records
from netemu.driver import make_driver
from netemu.prepare import make_plan
from netemu.protocols import PROTOCOLS
from netemu.testing.runs import small_scenario
from tests.quadratics import Quadratics

FULL = bool(os.environ.get("NETEMU_FULL"))  # the sizes that the docs quote, which take minutes
TRIANGLE = [(0, 1), (1, 2), (2, 0)]
HELLO, START, TIMEOUT = 3, 12, 8  # rounds


def both_ways(edges):
    return [*edges, *((receiver, sender) for sender, receiver in edges)]


def fault(kind, who, at="0ms", until=None, **settings):
    """`who` is a list of agents, or of links for a cut or a degrade."""
    key = "links" if kind in ("cut", "degrade") else "nodes"
    return {"kind": kind, key: who, "at": at, "until": until, **settings}


def optimum_of(quadratics, agents):
    h, c = quadratics.h[list(agents)], quadratics.c[list(agents)]
    return (h * c).sum(0) / h.sum(0)


def plan_of(**settings):
    return make_plan(small_scenario(None, {"step": 0.1} | settings))


def drivers_of(clock_reads=None, **settings):
    """A run's drivers, and the list that their reports go to."""
    reports = []
    bundles = plan_of(**settings).bundles
    return [make_driver(bundle, reports.append, clock_reads) for bundle in bundles], reports


def drive(drivers, choose=lambda ready: min(ready, key=lambda driver: driver.time)):
    """Step the drivers to their end, and yield each frame once it is delivered."""
    while ready := [driver for driver in drivers if not driver.waiting]:
        driver = choose(ready)
        if frame := driver.step():
            for listener in driver.bundle.listeners:
                drivers[listener].deliver(frame)
            yield frame


class Share:
    def __init__(self, quadratics, agent):
        self.h, self.c = quadratics.h[agent], quadratics.c[agent]
        self.x0 = np.zeros(len(self.c))

    def sampler(self, rng):
        return lambda x: self.h * (x - self.c)


class Bench:
    """In each round every agent steps once, and then hears what its links carried."""

    def __init__(self, edges, protocol=PROTOCOLS["dsgt"], pacing=Pacing.ASYNC, **discovery):
        self.edges = list(edges)
        self.size = 1 + max(map(max, edges))
        self.quadratics = Quadratics(self.size)
        self.now = 0
        self.sent = defaultdict(list)  # each agent's payloads
        self.epochs = defaultdict(list)  # each agent's (round, epoch)
        self._protocol = protocol
        self._pacing = pacing
        self.terms = LinkTerms(1.0, discovery.pop("timeout", TIMEOUT))
        usual = {"hello": HELLO, "start": START, "period": 1}
        self._discovery = Discovery("map", **usual | discovery)
        self.agents = {}
        for agent in range(self.size):
            self.start(agent)

    def start(self, me):
        share = Share(self.quadratics, me)
        setup = Setup(me, 0, share, self._protocol, {}, Steps(0.1), self._discovery, self._pacing)
        self.agents[me] = Agent(
            setup, self.now, lambda epoch, _: self.epochs[me].append((self.now, epoch))
        )

    def crash(self, agent):
        del self.agents[agent]

    def run(self, rounds, without=()):
        for _ in range(rounds):
            payloads = {me: agent.step(self.now) for me, agent in self.agents.items()}
            for me, payload in payloads.items():
                self.sent[me].append(payload)
            for sender, receiver in self.edges:
                if {sender, receiver} <= payloads.keys() and (sender, receiver) not in without:
                    self.agents[receiver].receive(sender, self.terms, self.now, payloads[sender])
            self.now += 1
        return self

    def members(self, agent):
        return self.epochs[agent][-1][1].members

    def rows_sent(self, agent):
        """For each of its frames, the agents whose rows it carried."""
        return [set(unpack_records(p.rows)) if p.rows else set() for p in self.sent[agent]]

    def error(self, agents):
        """How far these agents are from the minimiser of their own sum."""
        x = np.array([self.agents[agent].work.x for agent in agents])
        return np.abs(x - optimum_of(self.quadratics, agents)).max()
