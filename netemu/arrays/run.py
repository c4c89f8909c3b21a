"""One run of all agents at once, from its draft to its samples."""

from collections.abc import AsyncIterator, Callable
from dataclasses import replace

import numpy as np

from netemu.agent import Pacing, Setup, Steps
from netemu.agent.setup import LocalObjective
from netemu.agent.work import Work
from netemu.arrays.node import StackedNode
from netemu.arrays.pacing import Listener, Pace, RunOver, make_pace
from netemu.driver import Sampling
from netemu.driver.network_sample import EVERY_AGENT
from netemu.driver.reports import Ended, EpochBegan, failure
from netemu.errors import Diverged, ProtocolError
from netemu.plan.draft import Draft
from netemu.vectors import Vector

_LARGE_BLOCK = 31 * 2**20  # bytes


def run_stacked(
    draft: Draft,
    objective: LocalObjective,
    steps: Steps,
    sampling: Sampling,
    listener: Listener,
    start: Vector | None = None,
    make_node: Callable[[Draft, Setup, Work, Pace], StackedNode] = StackedNode,
) -> None:
    """Return when the run has ended, or soon after `listener.stopping` is set.

    The `objective` has a row for each agent, as `start` does, which replaces its x0.
    """
    _keep_freed_memory()
    setup = draft.method.setup(draft.scenario, draft.pacing, draft.discovery, steps, 0, objective)
    setup = replace(setup, x0=start)
    work = Work.begin(setup, born=0)
    pace = make_pace(draft, replace(draft.timing, sampling=sampling), work, listener)

    def end(over: RunOver) -> None:
        try:
            if over.how != "diverged":
                pace.sample_the_end()
        except RunOver as diverged:
            over = diverged
        listener.hear(Ended(over.agent, over.how, pace.time, work.iterations))

    with np.errstate(all="ignore"):
        try:
            try:
                listener.began({})
                pace.discover()
                _run(make_node(draft, setup, work, pace), draft, setup, work, pace, listener)
            except RunOver as over:
                end(over)
            except Diverged:
                end(RunOver("diverged"))
        except KeyboardInterrupt:  # it may have come out of the protocol, whose last x still stands
            end(RunOver("stopped"))
            raise
        except (Exception, SystemExit) as error:
            listener.hear(failure(EVERY_AGENT, error))


def _keep_freed_memory() -> None:
    """Or each iteration's arrays would go back to the system, and cost a page fault for each page.

    glibc keeps twice as much as the largest block, of up to 32 MiB, that has ever been freed.
    """
    np.empty(_LARGE_BLOCK, np.uint8)


def _run(
    node: StackedNode, draft: Draft, setup: Setup, work: Work, pace: Pace, listener: Listener
) -> None:
    size = draft.network.map.size if setup.discovery.depth == "map" else None
    listener.hear(EpochBegan(EVERY_AGENT, pace.time, "", size, setup.steps.base))
    # Under async pacing x is sampled later, when the protocol may have changed it in place.
    copies = setup.pacing is Pacing.ASYNC

    async def follow(iterates: AsyncIterator[Vector]) -> None:
        async for x in iterates:
            work.x = np.array(x) if copies else x
            local = work.exchanges == work.exchanges_at_yield
            node.end_iteration()
            if local or work.iterations == pace.pause_at:
                pace.pause()
        raise ProtocolError("it returned; a protocol loops for ever, and the run stops it")

    follow(setup.iterates(node)).send(None)
    raise ProtocolError("it awaited something other than an exchange of its node")
