"""Refusing a problem that cannot run, before any agent starts."""

import os

import numpy as np

from netemu import limits
from netemu.errors import InputError
from netemu.objectives.loss import Loss
from netemu.problems.kinds import Kind
from netemu.vectors import Vector

_BYTES_A_PARAMETER = 128  # of each agent: its iterates, messages and samples


def require_parameters(count: int) -> None:
    """Refuse a model that is past the limit."""
    if count > limits.DIMENSIONS:
        raise InputError(
            f"the model has {count:,} parameters, past the limit of {limits.DIMENSIONS:,}; "
            "use a smaller one"
        )


def require_memory(agents: int, parameters: int) -> None:
    """Refuse so many copies of a model that this machine could never hold them."""
    needed = agents * parameters * _BYTES_A_PARAMETER
    total = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    if needed > total:
        raise InputError(
            f"{agents:,} agents with {parameters:,} parameters each need about "
            f"{needed / 2**30:,.0f} GiB, and this machine has {total / 2**30:,.0f} GiB; "
            "use fewer agents, or a smaller model"
        )


def try_out(kind: Kind, loss: Loss, x0: Vector) -> None:
    """Call a user's code, so that its mistakes are reported as bad input."""
    try:
        values, gradients = loss.evaluate(x0[None])
        _, again = loss.evaluate(x0[None])
    except Exception as error:
        raise kind.failed(error) from error
    if not np.isfinite(values).all() or not np.isfinite(gradients).all():
        raise InputError(f"the objective {kind.name} is not finite at the starting point")
    if not np.allclose(gradients, again, rtol=1e-5, atol=1e-9):
        raise InputError(
            f"the objective {kind.name} gave two gradients at one point, so it could be neither "
            "measured nor repeated; leave the randomness to problem.batch or problem.noise"
        )
