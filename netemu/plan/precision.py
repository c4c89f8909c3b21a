"""Refusing a graph that is too skewed for running sums to stay exact."""

import numpy as np

from netemu.agent.setup import Sums
from netemu.errors import InputError
from netemu.plan.draft import Draft

# A sum in double-double has 106 bits. Float64's own 53, less 7 for a factor of 100 in the error,
# must be left for each offer after a transient as large as 1/C_k.
_LEAST_COLUMN_SUM = 2.0 ** -(106 - 53 + 7)
_MOST_POWERS = 10_000


def refuse_extreme_skew(draft: Draft, graph_name: str) -> None:
    """An averaging protocol that reads the map divides by column sums, or by something as small."""
    method, found = draft.method, draft.network.map
    if method.protocol.local or method.sums(draft.scenario, draft.pacing) is not Sums.DOUBLE_DOUBLE:
        return
    if method.protocol.matrix == "push-pull":
        return  # its columns sum to 1
    column_sums = np.ones(found.size)
    for _ in range(min(draft.expected_iterations, _MOST_POWERS)):
        column_sums, before = found.times_a(column_sums), column_sums
        if column_sums.min() < _LEAST_COLUMN_SUM:
            raise InputError(
                f"{graph_name} is so skewed that a column sum falls below {_LEAST_COLUMN_SUM:.0e}, "
                f"and float64 cannot hold the running sums of {method.protocol.name}; "
                'set agents.pacing="sync" and links.recovery="retransmit", which need none'
            )
        if np.allclose(column_sums, before, rtol=1e-9, atol=0):
            return
