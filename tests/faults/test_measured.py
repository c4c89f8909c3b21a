"""Faults on measured networks and real data."""

import pandas as pd
import pytest

from netemu.testing import assert_reaches_optimum, run
from tests.faults.bench import FULL, fault

CUT = {"topology": "paper-ring3", "faults": [fault("cut", [[15, 2]], "1s")]}


@pytest.fixture
def banknote(shared):
    return {"kind": "logistic", "data": shared / "datasets/data_banknote_authentication.txt"}


@pytest.mark.slow
def test_the_intel_labs_radios(shared, banknote):
    radios = {
        "graph": shared / "topologies/intel_lab_connectivity.txt",
        **{"edge_value": "delivery", "min_delivery": 0.1, "largest_part": True},
    }
    engine = "processes" if FULL else "sim"
    settings = {"step": 0.3, "target": 1e-6, "iterations": 5200, "split": "label", "engine": engine}
    result = run(topology=radios, problem=banknote, **settings)
    assert (len(result.nodes), len(result.links)) == (53, 969)
    assert (result.links.lost / result.links.sent).mean() == pytest.approx(0.68, abs=0.01)
    print(result)
    assert_reaches_optimum(result, 1e-6)
    assert result.summary["objective"] == pytest.approx(0.1338627563, abs=1e-9)


def test_the_aws_latency_matrix(shared, banknote):
    path = shared / "topologies/aws-latencies.csv"
    result = run(topology={"graph": path, "edge_value": "latency"}, problem=banknote)
    assert_reaches_optimum(result, 1e-6)
    matrix = pd.read_csv(path, index_col=0)
    for link in result.link_rows:
        assert 1000 * link["delay_mean"] == pytest.approx(matrix[link["receiver"]][link["sender"]])


@pytest.mark.slow
def test_after_a_cut_the_automatic_step_still_converges(banknote):
    settings = {"iterations": 70_000} if FULL else {"iterations": 10_000, "l2": 0.1}
    assert_reaches_optimum(run(problem=banknote, **settings | CUT), 1e-6)


@pytest.mark.slow
def test_after_a_cut_an_unstable_step_is_reported_as_not_converged(banknote):
    result = run(problem=banknote, step=0.03, iterations=6000, **CUT)
    assert result.summary["verdict"] == "stalled"
    assert repr(result).startswith("Not converged")
