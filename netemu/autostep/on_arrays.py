"""Trials on the arrays engine, wherever it can serve.

Whether it can depends on the protocol and the network, and never on the engine of the run itself.
So a scenario still gets the same step on every engine.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from netemu.agent import Pacing
from netemu.agent.oracle import Oracle, oracle_of
from netemu.agent.work import sampling_stream
from netemu.arrays.probe import mistake_when_stacked
from netemu.arrays.support import plain_obstacle
from netemu.autostep.bundles import sizeless, trial_scenario
from netemu.autostep.parts import Part
from netemu.autostep.stack import Stack
from netemu.network import LinkModel
from netemu.objectives.linear import Linear
from netemu.objectives.loss import Gradient
from netemu.objectives.mlp import Mlp
from netemu.objectives.split import Split
from netemu.objectives.stacked import batched_sampler, one_by_one
from netemu.plan.draft import Draft
from netemu.plan.links import LinkModels
from netemu.plan.network import Network
from netemu.vectors import Vector

MOST_BATCHED = 2**14  # values an agent; past that, its own products hide the cost of a loop


def place_on_arrays(draft: Draft, parts: Sequence[Part], dimension: int) -> None:
    """Mark the parts whose trials need no drivers. A user's protocol is checked once for all.

    A link that a fault delays is an obstacle, since only drivers space out late messages.
    """
    drafts = {part: stacked_draft(draft, part.network) for part in parts if not part.onset}
    able = [part for part, stacked in drafts.items() if not plain_obstacle(stacked)]
    if able and not mistake_when_stacked(drafts[able[0]], dimension):
        for part in able:
            part.on_arrays = True


def stacked_draft(draft: Draft, network: Network) -> Draft:
    """The draft of trials on this network, with no drivers."""
    models: LinkModels | dict[tuple[int, int], LinkModel]
    if draft.pacing is Pacing.SYNC:  # links then change nothing that is computed
        models = LinkModels(network.map, LinkModel(), {})
    elif len(network.distinct_models) == 1:
        [model] = network.distinct_models
        models = LinkModels(network.map, sizeless(model, draft), {})
    else:
        models = {edge: sizeless(model, draft) for edge, model in network.models.items()}
    scenario = trial_scenario(draft, 1)
    return replace(draft, scenario=scenario, network=replace(network, models=models))


@dataclass(frozen=True, eq=False)
class AllStacks:
    """Every agent's `Stack`, as one objective with a row for each."""

    stacks: Sequence[Stack]
    seed: int

    @cached_property
    def x0(self) -> Vector:
        return np.array([stack.x0 for stack in self.stacks])

    def sampler(self, rng: np.random.Generator) -> Gradient:
        """It draws from the agents' own streams, and not from `rng`."""
        rngs = [sampling_stream(self.seed, agent) for agent in range(len(self.stacks))]
        gradients = self._batched(rngs)
        if gradients is None:
            own = zip(self.stacks, rngs, strict=True)
            return one_by_one([stack.sampler(stream) for stack, stream in own])
        offsets = np.array([stack.offsets.ravel() for stack in self.stacks])
        return self.stacks[0].folded(gradients, offsets)

    def prox(self, v: Vector, step: float) -> Vector:
        return np.array([own.prox(row, step) for own, row in zip(self._oracles, v, strict=True)])

    def values(self, x: Vector) -> Vector:
        return np.array([[own.value(row, None)] for own, row in zip(self._oracles, x, strict=True)])

    def _batched(self, rngs: Sequence[np.random.Generator]) -> Gradient | None:
        losses = [stack.objective.loss for stack in self.stacks]
        first = losses[0]
        small = sum(loss.features.size for loss in losses) <= MOST_BATCHED * len(losses)
        alike = len({stack.objective.weight for stack in self.stacks}) == 1  # unless thinned
        if not (isinstance(first, Linear | Mlp) and first.dense and small and alike):
            return None
        together = replace(
            first,
            features=np.concatenate([loss.features for loss in losses]),
            labels=np.concatenate([loss.labels for loss in losses]),
        )
        parts = Split(np.arange(len(together)), np.array(list(map(len, losses))))
        # Trials are told apart by differences that are far below float32's rounding.
        return batched_sampler(self.stacks[0].objective, together, parts, rngs, np.float64)

    @cached_property
    def _oracles(self) -> list[Oracle]:
        rng = np.random.default_rng(0)  # neither a prox nor a value draws from it
        return [oracle_of(stack, rng, stack.sampler(rng)) for stack in self.stacks]
