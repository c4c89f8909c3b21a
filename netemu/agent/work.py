"""What an agent keeps from one epoch to the next: its x, its counts and its random streams."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from netemu.agent.oracle import Oracle
from netemu.agent.setup import Setup
from netemu.vectors import Vector

SHARED_STREAM, _SAMPLING_STREAM, _OWN_STREAM = 1, 2, 3


def sampling_stream(seed: int, agent: int, born: int = 0) -> np.random.Generator:
    """What an agent draws its minibatches and its noise from."""
    return np.random.default_rng([seed, _SAMPLING_STREAM, agent, born])


@dataclass(slots=True)
class Work:
    """What an agent has done since it was born, over all its epochs.

    `gradients` counts in minibatches, so a gradient over other rows adds a fraction or a multiple.
    """

    x: Vector
    gradient: Callable[[Vector], Vector]
    sampling: np.random.Generator  # of minibatches and noise
    rng: np.random.Generator
    oracle: Oracle | None = None  # until the protocol needs it
    iterations: int = 0
    missed: int = 0  # iterations that went by while it was down, which its schedule skips
    exchanges: int = 0
    gradients: float = 0
    took_prox: bool = False
    chose_rows: bool = False  # so its gradients may take longer than the other agents'
    hears_raw: bool = False  # so messages must reach it in the order of their arrival
    behind: bool = False  # in the latest exchange, as its driver has seen
    # The counts that are reported leave out the iteration that is under way.
    exchanges_at_yield: int = 0
    gradients_at_yield: float = 0
    logged: Mapping[str, float] = field(default_factory=dict)  # replaced, and never changed
    channel_names: dict[bytes, str] = field(default_factory=dict)  # of this epoch, by tag

    @classmethod
    def begin(cls, setup: Setup, born: int) -> Self:
        """An agent that is born again draws from streams of its own."""
        sampling = sampling_stream(setup.seed, setup.id, born)
        own = np.random.default_rng([setup.seed, _OWN_STREAM, setup.id, born])
        x0 = setup.objective.x0 if setup.x0 is None else setup.x0
        return cls(x0, setup.objective.sampler(sampling), sampling, own)
