"""Testing a protocol under faults: quick runs, assertions, and a search for failing schedules."""

from netemu.testing.assertions import assert_reaches_optimum, assert_same_bits
from netemu.testing.runs import run
from netemu.testing.search import ChaosFailure, assert_survives_chaos
from netemu.testing.tracker import assert_conserves_tracker

__all__ = [
    "ChaosFailure",
    "assert_conserves_tracker",
    "assert_reaches_optimum",
    "assert_same_bits",
    "assert_survives_chaos",
    "run",
]
