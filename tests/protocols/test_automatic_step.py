"""The automatic step is stable under the scenario's own links, and not far from the best."""

import pytest

import netemu
from netemu import testing


@pytest.mark.parametrize("protocol", ["pull-sum-gt", "dsgt"])
@pytest.mark.parametrize(
    "links",
    [{"latency": "10ms"}, {"latency": "30ms"}, {"bandwidth": "100kbit/s", "queue": 8}],
    ids=["late", "very late", "queued"],
)
def test_it_allows_for_messages_that_miss_their_window(protocol, links):
    result = testing.run(protocol=protocol, window="1ms", iterations=4000, **links)
    assert result.summary["verdict"] in ("improving", "converged")
    assert result.summary["distance"] < result.metrics.distance[0]


@pytest.mark.parametrize(
    ("protocol", "graph", "problem"),
    [
        ("pull-sum-gt", "ring:6", {"kind": "logistic"}),
        ("pull-diag-gt", "exponential:8", {"kind": "least-squares"}),
        ("dsgt", "cycle:8", {"data": "breast-cancer", "standardize": True, "split": "label"}),
    ],
)
def test_no_step_on_a_grid_is_three_times_as_fast(protocol, graph, problem):
    usual = {"protocol": protocol, "topology": graph, "problem": problem, "engine": "sim"}
    automatic = netemu.run(**usual, target=1e-4, iterations=1500).summary
    third = automatic["target"]["iterations"] // 3
    for factor in (0.25, 0.5, 2, 3, 4, 6, 8):
        other = testing.run(**usual, target=1e-4, iterations=third, step=factor * automatic["step"])
        assert not other.summary["target"]["reached"]


def test_gradient_noise_lowers_the_step_of_a_long_run():
    usual = {"protocol": "dsgt", "topology": "complete:4", "engine": "sim", "iterations": 2000}
    full, noisy = netemu.run(**usual).summary, netemu.run(**usual, batch=2).summary
    assert noisy["step"] < full["step"] / 10
    assert (
        noisy["distance"] < netemu.run(**usual, batch=2, step=full["step"]).summary["distance"] / 3
    )
