"""Refusing a problem that cannot run, before any agent starts."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from netemu import limits
from netemu.errors import InputError
from netemu.host.memory import in_units, total_memory
from netemu.objectives import Objective
from netemu.problems.kinds import TORCH, Kind
from netemu.vectors import Indices

_BYTES_A_PARAMETER = 128  # of each agent: its iterates, messages and samples
_TRIAL_ROWS = 32  # a mistake in the code shows on a few rows as well as on all
_ROUNDING = 1e-5  # of a gradient that was summed in float32, perhaps in another order


def require_parameters(count: int) -> None:
    """Refuse a model that is past the limit."""
    if count > limits.DIMENSIONS:
        raise InputError(
            f"the model has {count:,} parameters, past the limit of {limits.DIMENSIONS:,}; "
            "use a smaller one"
        )


def require_memory(agents: int, parameters: int) -> None:
    """Refuse so many copies of a model that this host, container or job could never hold them."""
    needed = agents * parameters * _BYTES_A_PARAMETER
    total = total_memory()
    if needed > total:
        raise InputError(
            f"{agents:,} agents with {parameters:,} parameters each need about "
            f"{in_units(needed)}, and netemu may use {in_units(total)} here; "
            "use fewer agents, or a smaller model"
        )


def require_batches(kind: Kind, f: Objective, rows: Mapping[str, int]) -> None:
    """Refuse batches of one row where the loss needs two. `rows` counts each holder's rows."""
    least = f.loss.least_batch
    cause = f"{kind.name} cannot train on a single row (batch norm needs two)"
    if f.batch is not None and f.batch < least:
        raise InputError(f"{cause}; raise problem.batch, or use LayerNorm or GroupNorm")
    for holder, count in rows.items():
        if count < least:
            raise InputError(f"{cause}, and {holder} has only one; split the rows more evenly")


def try_out(kind: Kind, f: Objective, rows: Indices) -> None:
    """Call a user's code on the first few of `rows`, so that its mistakes count as bad input."""
    # Noise and regularisers would only hide a difference between two of its gradients.
    f = replace(f, loss=f.loss.take(rows[:_TRIAL_ROWS]), noise=0.0, l2=0.0, nonconvex=0.0)
    try:
        values, gradients = f.evaluate(f.x0[None])
        sampled = f.sampler(np.random.default_rng(0))(f.x0)
        again = f.sampler(np.random.default_rng(0))(f.x0)
    except Exception as error:
        raise kind.failed(error) from error
    if not all(np.isfinite(numbers).all() for numbers in (values, gradients, sampled)):
        raise InputError(f"the objective {kind.name} is not finite at the starting point")
    if np.abs(sampled - again).max() > _ROUNDING * np.abs(sampled).max():
        sources = "torch's own generator" if kind.family == TORCH else "problem.batch"
        raise InputError(
            f"the objective {kind.name} gave two gradients at one point, so it could be neither "
            f"measured nor repeated; leave the randomness to {sources} or problem.noise"
        )
