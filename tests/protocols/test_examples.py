"""The example protocols in nodes/ are short, and do what they say."""

from pathlib import Path

import pytest

import netemu

NODES = Path(__file__).parents[2] / "nodes"
STEPS = [0.2, pytest.param("auto", marks=pytest.mark.slow)]


def run(example, **settings):
    return netemu.run(protocol=f"{NODES}/{example}", engine="sim", **settings)


@pytest.mark.parametrize("file", ["svrg.py", "event_triggered.py", "push_sum.py"])
def test_it_is_under_thirty_lines(file):
    assert len((NODES / file).read_text(encoding="utf-8").splitlines()) < 30


@pytest.mark.parametrize("step", STEPS)
def test_svrg_is_exact_with_minibatches_under_loss_and_counts_its_passes(step):
    usual = {"topology": "ring:3", "l2": 0.1, "batch": 10, "loss": 0.2, "iterations": 1000}
    result = run("svrg.py:gt_svrg", step=step, **usual)
    assert result.summary["distance"] < 1e-8
    assert result.metrics.gradients.iloc[-1] == 1000 * 2 + 1000 / 20 * 50 / 10


@pytest.mark.parametrize("step", STEPS)
def test_the_event_triggered_one_is_exact_and_pays_only_when_it_speaks(step):
    result = run("event_triggered.py:triggered_gt", topology="cycle:5", l2=0.1, step=step)
    assert result.summary["verdict"] == "converged"
    messages = result.summary["messages_sent"] - result.summary["discovery"]["messages"]
    assert messages < 0.5 * 10 * result.summary["iterations"]
    assert result.summary["bytes"] < 220 * messages


@pytest.mark.parametrize("graph", ["cycle:10", "cycle:30"])
def test_a_threshold_is_not_taken_for_an_unstable_step(graph):
    result = run("event_triggered.py:triggered_gt", topology=graph, iterations=100)
    errors = result.metrics.objective - result.summary["optimum_objective"]
    assert errors.iloc[-1] < 0.02 * errors.iloc[0]


def test_push_sum_finds_the_mean_on_a_one_way_graph_under_loss():
    result = run("push_sum.py:ratio_consensus", topology="random:6:0.3", loss=0.3, iterations=400)
    assert result.summary["distance"] < 1e-12
