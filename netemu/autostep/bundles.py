"""The bundles of a trial: those of the run itself, but on the virtual clock and with no flood.

Finding the map can take longer than a trial, and says nothing about a step. So a trial's agents say
hello over perfect links and are then handed the map. From T₀ the links are the real ones,
and those of the whole network lose the very messages that the run's will.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial

from netemu.agent import Epoch, Pacing, Steps
from netemu.autostep.moving import for_a_trial
from netemu.autostep.stack import Stack
from netemu.driver import Bundle, Clock, Sampling
from netemu.faults.schedule import LinkChanges
from netemu.network import InLink, LinkModel
from netemu.plan.draft import Draft
from netemu.plan.network import Network
from netemu.scenario.model import Scenario
from netemu.vectors import Edge

_MOST_LOSS = 0.99  # a link that is worse would deliver nothing in a short trial
LATEST_ONSET = 0.25  # of a trial, which is judged by its second half


def longest_delay(draft: Draft, network: Network) -> float:
    """The iterations by which a typical message is late, on the slowest link that passes all."""
    if draft.pacing is Pacing.SYNC:
        return 0
    spaces = draft.spaces_late_messages
    stale = (model for model in network.distinct_models if not (spaces and model.delayed_by_fault))
    delays = (sizeless(model, draft).delay(0.5) for model in stale)
    pace = draft.timing.pace
    return max(delays, default=0) // pace.period * pace.iterations


def trial_bundles(
    draft: Draft,
    network: Network,
    stacks: Sequence[Stack],
    steps: Steps,
    sampling: Sampling,
    iterations: int,
    onset: int,
) -> list[Bundle]:
    """The draft's protocol on this network for so many iterations, with a stack for each agent.

    Until `onset`, its links are the draft's usual ones, and no agent is slow.
    """
    brief = replace(
        draft,
        scenario=trial_scenario(draft, iterations),
        network=replace(network, models=dict.fromkeys(network.models, LinkModel())),
        rehearsal=replace(draft.rehearsal, size=draft.rehearsal.size * len(stacks[0].starts)),
    )
    hello = brief.discovery.hello
    discovery = replace(brief.discovery, depth="row", start=hello)
    epoch = None
    if draft.discovery.depth != "row":
        epoch = Epoch.of_all(network.map)
    onset = min(onset, draft.timing.pace.end_of(int(LATEST_ONSET * iterations)))
    model_for = cache(partial(sizeless, draft=draft))

    def changes(edge: Edge) -> LinkChanges:
        troubled = onset, model_for(network.models[edge])
        if onset:
            return (0, model_for(draft.network.models[edge])), troubled
        return (troubled,)

    def real(link: InLink, receiver: int) -> InLink:
        models = changes((link.sender, receiver))
        if link.trace is None:
            return replace(link, changes=models)
        usual = model_for(network.models[link.sender, receiver])
        trace = for_a_trial(link.trace, usual, len(stacks[0].starts))
        opened = tuple((time, model and trace.left_open(model)) for time, model in models)
        return replace(link, changes=opened, trace=trace)

    def adapted(bundle: Bundle) -> Bundle:
        links = bundle.links
        if draft.pacing is Pacing.ASYNC:  # under sync pacing links change nothing that is computed
            me = bundle.setup.id
            links = tuple(real(link, me) for link in links)
        health = tuple((max(time, onset), health) for time, health in bundle.health)
        setup = replace(bundle.setup, discovery=discovery, epoch=epoch)
        timing = replace(bundle.timing, start=hello)
        bundle = replace(bundle, spaces_late_messages=draft.spaces_late_messages)
        return replace(bundle, setup=setup, links=links, health=health, timing=timing)

    names = [str(agent) for agent in range(len(stacks))]
    return [adapted(bundle) for bundle in brief.bundles(names, stacks, steps, sampling)]


def trial_scenario(draft: Draft, iterations: int) -> Scenario:
    """Its faults are in the trial's network, if at all."""
    scenario = draft.scenario
    # No step mends what recovery "none" does, and its damage is best seen at the usual step.
    recovery = "sums" if scenario.links.recovery == "none" else scenario.links.recovery
    return scenario.model_copy(
        update={
            "iterations": iterations,
            "duration": None,
            "clock": Clock.VIRTUAL,
            "trace": False,
            "faults": [],
            "stop_at_target": False,
            "agents": scenario.agents.model_copy(update={"window": draft.timing.window}),
            "links": scenario.links.model_copy(update={"inject": True, "recovery": recovery}),
        }
    )


def sizeless(model: LinkModel, draft: Draft) -> LinkModel:
    """A link that treats a stack's long messages as `model` treats the real ones."""
    size = draft.rehearsal.size
    sending, delivery = model.transmission(size), 1 - model.loss_of(draft.rehearsal.whole)
    load = sending * draft.rehearsal.exchanges / draft.timing.pace.period
    if load > 1:  # its queue is always full
        delivery /= load
        sending *= model.queue
    loss = min(1 - delivery, _MOST_LOSS)
    return replace(model, latency=model.latency + sending, loss=loss, mtu=None, bandwidth=None)
