"""Measuring takes a small share of a run, and its last measures are exact."""

import numpy as np
import pytest

import netemu
from netemu.prepare import make_plan
from netemu.runner import execute
from netemu.scenario.load import load_scenario

RING = {"engine": "sim", "topology": "ring:4", "protocol": "dsgt", "step": 0.02}


def regression(rows):
    rng = np.random.default_rng(0)
    features = rng.normal(size=(rows, 5))
    return features, features @ np.arange(5.0) + rng.normal(size=rows)


def squares(x, features, labels):
    residuals = features @ x - labels
    return residuals @ residuals / 2 / len(labels), features.T @ residuals / len(labels)


def run_counting_rows(settings):
    """The run, and the rows of each call of its objective after planning."""
    read = []

    def counted(x, features, labels):
        read.append(len(labels))
        return squares(x, features, labels)

    def begin(share, row):
        if not row["iteration"]:
            read[:] = []  # planning is over

    scenario = load_scenario(None, RING | {"problem": counted} | settings)
    return execute(scenario, progress=begin), read


@pytest.mark.parametrize(
    ("rows", "batch", "iterations"), [(400, "full", 150), (20_000, 64, 1200), (2000, 64, 1000)]
)
def test_measuring_reads_at_most_a_fifth_of_the_rows(rows, batch, iterations):
    settings = {"data": regression(rows), "batch": batch, "iterations": iterations}
    run, read = run_counting_rows(settings)
    training = run.agents["gradients"].sum() * (rows // 4 if batch == "full" else batch)
    assert training * 0.99 < sum(read) <= training / 0.8
    assert len(run.metrics) > 12
    assert run.metrics[["objective", "grad_norm", "consensus_error"]].notna().all(axis=None)


def test_a_verdict_takes_no_pass_over_large_data_beyond_the_exact_last_row():
    # The step is so large that the objective does not fall, and the verdict must look at the start.
    settings = {"data": regression(200_000), "batch": 2, "step": 0.3, "iterations": 200}
    _, read = run_counting_rows(settings)
    assert 200_000 < sum(read) < 1.2 * 200_000


def test_inner_rows_are_estimated_and_the_last_is_exact():
    features, labels = data = regression(60_000)
    settings = RING | {"problem": "least-squares", "data": data, "l2": 0, "batch": 8}
    run = netemu.run(**settings, iterations=300)
    assert "estimated from" in run.summary["notes"][-1]
    value, gradient = squares(run.x.mean(axis=0), features, labels)
    assert run.summary["objective"] == pytest.approx(value, rel=1e-12)
    assert run.summary["grad_norm"] == pytest.approx(np.linalg.norm(gradient), rel=1e-9)
    # The Hessian is all but the identity, and so the true gap is known at every row.
    gaps = run.metrics["objective"] - run.summary["optimum_objective"]
    np.testing.assert_allclose(gaps, run.metrics["mean_distance"] ** 2 / 2, rtol=0.25)


@pytest.mark.parametrize("ending", [{}, {"target": 0.5, "stop_at_target": True}])
def test_the_first_fall_has_rows_however_costly_they_are(ending):
    settings = RING | {"problem": "least-squares", "data": regression(60_000), "batch": 8}
    measured = netemu.run(**settings, **ending).metrics.iteration.to_numpy()
    assert measured[1] == 1
    assert (measured[2:] / measured[1:-1]).max() <= 6


def marks_of(**settings):
    sampling = make_plan(load_scenario(None, RING | settings)).timing.sampling
    marks = [0]
    while marks[-1] < settings["iterations"]:
        marks.append(sampling.after(marks[-1]))
    return np.array(marks)


@pytest.mark.parametrize("iterations", [9, 22, 23, 40, 217, 3000])
def test_a_target_has_the_fewest_marks_that_give_its_cost_to_five_percent(iterations):
    marks = marks_of(iterations=iterations, target=1e-9)
    soonest, reported = marks[:-1] + 1, marks[1:]
    assert (reported <= 1.05 * soonest).all()
    assert (reported + 1 > 1.05 * marks[:-1] + 1).all()
    assert list(marks[:-1]) == list(marks_of(iterations=5000, target=1e-9)[: len(marks) - 1])


def test_a_target_adds_no_rows_to_the_curve():
    free = netemu.run(**RING, iterations=200).metrics
    assert 12 < len(netemu.run(**RING, iterations=200, target=1e-9).metrics) <= len(free)


def test_a_brief_run_is_not_measured_at_most_of_its_iterations_where_that_is_costly():
    measured = netemu.run(**RING, problem="mlp", iterations=20).metrics.iteration
    assert 6 <= len(measured) <= 10


def test_a_long_run_is_sampled_at_once_and_all_along():
    marks = marks_of(iterations=10**7)
    assert list(marks[:20]) == list(range(20))
    assert np.diff(marks).max() <= 30_000  # of these four agents, about a second's work


def test_a_long_run_that_takes_no_gradient_shows_progress():
    @netemu.protocol
    async def gossiping(node):
        x = node.x0
        for _ in range(1000):
            x = await node.average(x)
            yield x
        raise ValueError("seen enough")

    settings = {"problem": squares, "data": regression(200), "protocol": gossiping}
    with pytest.warns(RuntimeWarning, match="seen enough"):
        run = netemu.run(**RING | settings, iterations=10**8)
    assert len(run.metrics) > 3
