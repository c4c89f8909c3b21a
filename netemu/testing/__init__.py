"""Testing a protocol under faults: quick runs, assertions, and a search for failing schedules."""

from netemu.testing.assertions import assert_reaches_optimum, assert_same_bits
from netemu.testing.failure import ChaosFailure
from netemu.testing.invariants import InvariantError
from netemu.testing.runs import run
from netemu.testing.search import assert_survives_chaos
from netemu.testing.state import State
from netemu.testing.tracker import assert_conserves_tracker

__all__ = [
    "ChaosFailure",
    "InvariantError",
    "State",
    "assert_conserves_tracker",
    "assert_reaches_optimum",
    "assert_same_bits",
    "assert_survives_chaos",
    "run",
]
