"""The tracking methods reach 1e-8 under each kind of fault, with the automatic step."""

import pytest

from netemu.testing import assert_reaches_optimum, run
from tests.faults.bench import FULL, fault, optimum_of
from tests.quadratics import Quadratics

GRAPH, SIZE, ITERATIONS = ("paper-ring4", 20, 12_000) if FULL else ("cycle:5+2", 5, 1200)
OTHERS = ["pull-diag-gt", "dsgt", "ss-dsgt"]  # each takes seconds to go through all the conditions
PROTOCOLS = ["pull-sum-gt", *(pytest.param(name, marks=pytest.mark.slow) for name in OTHERS)]
CONDITIONS = {
    "half lost": {"loss": 0.5},
    "bursts of ten": {"loss": 0.3, "burst": 10},
    "duplicated, corrupted and heavy-tailed": {
        "links": {"duplicate": 0.2, "corrupt": 0.1, "jitter": "5ms", "distribution": "pareto"}
    },
    "a tenfold spread of speeds": {
        "faults": [fault("slow", [i], factor=10 ** (i / (SIZE - 1))) for i in range(SIZE)]
    },
    "a partition that heals": {"faults": [fault("partition", [0, 1], "30ms", "300ms")]},
    "a crash with restart": {"faults": [fault("crash", [3], "30ms", "300ms")]},
}


@pytest.mark.parametrize("condition", CONDITIONS)
@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_the_optimum_is_reached(protocol, condition):
    quadratics = Quadratics(SIZE)
    settings = {"topology": GRAPH, "iterations": ITERATIONS} | CONDITIONS[condition]
    result = run(protocol=protocol, problem=quadratics.problem, **settings)
    assert_reaches_optimum(result, 1e-8, optimum=quadratics.optimum)


@pytest.mark.parametrize(
    ("family", "size", "iterations"),
    [("exponential", 20, 500), ("cycle", 20, 12_000) if FULL else ("cycle", 6, 1000)],
)
@pytest.mark.parametrize("protocol", PROTOCOLS)
@pytest.mark.slow
def test_the_survivors_optimum_is_reached(protocol, family, size, iterations):
    quadratics = Quadratics(size)
    settings = {"topology": f"{family}:{size}", "faults": [fault("crash", [0], "30ms")]}
    result = run(protocol=protocol, problem=quadratics.problem, iterations=iterations, **settings)
    assert_reaches_optimum(result, 1e-8, optimum=optimum_of(quadratics, range(1, size)))
