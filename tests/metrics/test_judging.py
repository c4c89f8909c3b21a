"""Verdicts and advice, on runs whose true state is known beforehand."""

import json
from itertools import count

import numpy as np
import pytest

import netemu
from netemu.metrics.trend import Trend
from netemu.report.text import describe
from netemu.testing import run

RNG = np.random.default_rng(3)
X = RNG.normal(size=(120, 3))
Y = X @ [1, -1, 0.5] + 0.1 * RNG.normal(size=120)
BEST = np.linalg.lstsq(X, Y)[0]


def squares(x, features, labels):
    residuals = features @ x - labels
    return residuals @ residuals / (2 * len(labels)), residuals @ features / len(labels)


def fit(rows=X, labels=Y, **settings):
    usual = {"problem": "least-squares", "protocol": "dsgt", "topology": "cycle:4", "l2": 0}
    return run(data=(rows, labels), **usual | {"step": 0.2, "iterations": 300} | settings)


def verdict(*data, **settings):
    return fit(*data, **settings).summary["verdict"]


@pytest.mark.parametrize("problem", ["least-squares", squares], ids=["known x*", "unknown x*"])
@pytest.mark.parametrize(
    ("columns", "labels"), [(1, 1), (1e9, 1), (1e-6, 1), (1, 1e12), (1, 1e-12)]
)
def test_units_change_no_verdict(problem, columns, labels):
    def judged(step, iterations):
        settings = {"problem": problem, "step": step / columns**2, "iterations": iterations}
        return verdict(X * columns, Y * labels, **settings)

    assert judged(0.2, 200) == "converged"
    assert judged(0.2, 30) == "improving"
    assert judged(1e-9, 30) == "stalled"


@pytest.mark.parametrize("problem", ["least-squares", squares], ids=["known x*", "unknown x*"])
def test_one_huge_column_does_not_hide_the_others(problem):
    summary = fit(X * [1e7, 1e10, 1e7], problem=problem, step=2e-21).summary
    assert summary["objective"] > 50 * squares(BEST, X, Y)[0]
    assert summary["verdict"] == "stalled"
    assert "badly scaled" in summary["advice"]


def test_one_huge_term_of_the_optimum_does_not_hide_the_others():
    rows = np.linalg.qr(X).Q * np.sqrt(120) * [1e4, 1, 1]
    summary = fit(rows, rows @ [1e4, 1, 1] + Y - X @ BEST, step=2e-9).summary
    assert summary["objective"] > 50 * summary["optimum_objective"]
    assert summary["verdict"] != "converged"


def test_an_optimum_at_the_start():
    labels = Y - X @ BEST
    assert verdict(X, labels) == "converged"
    assert verdict(X, labels, protocol="dgd") == "stalled"


def test_a_warm_start_has_the_bar_of_a_cold_one():
    assert verdict(start=fit(), iterations=150) == "converged"
    assert verdict(start=fit(labels=1e8 * Y), iterations=80) == "improving"


@pytest.mark.parametrize(("factor", "offset"), [(1e-12, 0), (1e12, 0), (1, 1e7)])
def test_averaging_is_judged_by_the_spread_of_the_values(factor, offset):
    values = (X[:5] - X[:5].mean(axis=0)) * factor + offset
    problem = {"kind": "average", "data": (values, np.zeros(5))}
    exact, biased = (
        run(problem=problem, protocol=name, iterations=200).summary
        for name in ("pull-sum", "gossip")
    )
    assert (exact["verdict"], biased["verdict"]) == ("converged", "stalled")
    assert "gossip is biased" in biased["advice"]


def test_a_target_is_the_bar():
    assert verdict(target=0.1, iterations=30) == "converged"
    summary = fit(target=1e-30, iterations=600).summary
    assert summary["verdict"] == "stalled"
    assert "out of reach" in summary["advice"]


@pytest.mark.parametrize("labels", [1e-9, 1, 1e9])
def test_a_minibatch_run_settles_at_its_noise_floor(labels):
    result = fit(labels=Y * labels, batch=4, step=0.1)
    assert result.summary["verdict"] == "settled"
    assert repr(result).startswith("Settled at the noise floor")
    assert "raise the batch" in result.summary["advice"]


def test_advice_leaves_out_what_is_in_use():
    advice = fit(noise=0.1, decay_after=1e6).summary["advice"]
    assert advice == "To get nearer, lower the step."


def test_a_decaying_step_keeps_improving():
    assert verdict(batch=4, decay_after=30) == "improving"


def test_an_exact_last_row_after_estimates_is_no_movement():
    rows = np.random.default_rng(0).normal(size=(20_000, 100))
    result = fit(rows, np.sign(rows[:, 0]), problem="mlp", hidden=[32], batch=4, step=1e-9)
    assert any("estimated" in note for note in result.summary["notes"])
    assert result.summary["verdict"] == "stalled"
    assert "hardly moved" in result.summary["advice"]


def test_a_noisy_run_that_stands_still_has_stalled():
    summary = fit(batch=4, step=1e-12).summary
    assert summary["verdict"] == "stalled"
    assert "well above 1e-12" in summary["advice"]
    assert verdict(batch=4, step=1e-12, start=fit(iterations=10)) == "stalled"


def test_a_noisy_run_that_is_biased_has_stalled():
    summary = run(protocol="dgd", noise=1e-3, step=0.2, iterations=800).summary
    assert summary["verdict"] == "stalled"
    assert "dgd is biased" in summary["advice"]


def test_a_bias_shows_through_noise_of_its_own_size():
    settings = {"problem": "least-squares", "dimension": 5, "rows": 100, "batch": 8, "seed": 211}
    biased, exact = (
        run(protocol=name, step=0.1, iterations=600, **settings).summary["verdict"]
        for name in ("dgd", "dsgt")
    )
    assert (biased, exact) == ("stalled", "settled")


def test_a_noisy_run_that_oscillates_has_stalled():
    def rounded_v(x, agent):
        return np.sqrt(1 + (x - 30) @ (x - 30)), (x - 30) / np.sqrt(1 + (x - 30) @ (x - 30))

    problem = {"kind": rounded_v, "parameters": 1, "convex": True, "noise": 0.01, "l2": 0}
    summary = run(problem=problem, protocol="dgd", step=6, iterations=300).summary
    assert (summary["status"], summary["verdict"]) == ("finished", "stalled")
    assert "too large" in summary["advice"]


def test_a_falling_mlp_curve_is_improving():
    settings = {"problem": "mlp", "hidden": [4], "batch": 4, "step": 0.05}
    assert verdict(X, np.sign(Y), **settings) == "improving"


def test_a_network_that_has_only_just_lost_an_agent_is_improving():
    crash = {"kind": "crash", "nodes": [0], "at": "200ms"}
    healing = {"faults": [crash], "iterations": None, "duration": "230ms", "loss": 0.1}
    assert verdict(**healing, timeout="1s") == "improving"


def test_advice_names_a_map_that_keeps_changing():
    flapping = [
        {"kind": "crash", "nodes": [at // 50 % 4], "at": f"{at}ms", "until": f"{at + 30}ms"}
        for at in range(10, 1000, 50)
    ]
    summary = fit(faults=flapping, iterations=None, duration="1s").summary
    assert summary["verdict"] == "stalled"
    assert "map keeps changing" in summary["advice"]


def test_a_run_that_fails_at_the_optimum_has_not_converged():
    @netemu.protocol
    async def doomed(node):
        for _ in range(50):
            yield await node.average(BEST)
        raise ValueError("no more")

    summary = fit(protocol=doomed, topology="complete:2", iterations=51).summary
    assert summary["distance"] < 1e-12
    assert (summary["status"], summary["verdict"]) == ("failed", "unknown")


def test_agents_that_fly_apart_about_a_good_mean_have_diverged():
    @netemu.protocol(matrix="W")
    async def repelling(node):
        x = node.x0
        while True:
            x = 1.2 * x - 0.2 * await node.average(x) - 0.01 * node.gradient(0 * x)
            yield x

    summary = fit(protocol=repelling, iterations=100).summary
    assert summary["objective"] < squares(0 * BEST, X, Y)[0]
    assert summary["status"] == "diverged"


@pytest.mark.parametrize(
    ("leap", "step", "status"),
    [(1e40, 0.003, "diverged"), (1e40, 0.2, "finished"), (100, 0.003, "finished")],
)
def test_a_run_that_is_thrown_far_off_has_diverged_unless_it_will_soon_be_back(leap, step, status):
    @netemu.protocol
    async def leaps(node):
        x = node.x0 + leap
        while True:
            x = await node.average(x - node.step(0) * node.gradient(x))
            yield x

    summary = fit(protocol=leaps, step=step).summary
    assert summary["objective"] > 100
    assert summary["status"] == status


def test_a_steep_return_from_a_late_setback_is_no_divergence():
    @netemu.protocol
    async def leaps_late(node):
        x = node.x0
        for k in count():
            x = await node.average(x - node.step(0) * node.gradient(x)) + 1e9 * (k == 8800)
            yield x

    summary = fit(protocol=leaps_late, step=0.002, iterations=10_000).summary
    assert summary["objective"] > 1e15
    assert summary["status"] == "finished"


def test_a_live_run_is_running(tmp_path):
    seen = []

    @netemu.protocol
    async def watching(node):
        while True:
            yield await node.average(node.x0)
            if (tmp_path / "summary.json").exists():
                seen.append(json.loads((tmp_path / "summary.json").read_text()))

    assert fit(protocol=watching, iterations=5, out=tmp_path).summary["status"] == "finished"
    assert {(summary["status"], summary["verdict"]) for summary in seen} == {("running", "unknown")}
    assert describe(seen[0]).startswith("Still running")


def test_a_summary_with_no_advice_still_prints():
    summary = dict(fit(step=1e-12, iterations=20).summary)
    del summary["advice"]
    assert describe(summary).startswith("Not converged; the run stalled")


def test_a_cycle_of_two_is_no_fall_wherever_its_samples_lie():
    def trend(errors):
        return Trend.of([{"time": k, "error": error} for k, error in enumerate(errors)], "error")

    assert not trend([9, 4, 5, 4, 4, 5, 5, 4, 4]).falls(0.01)
    assert trend([9, 8, 7, 6, 6, 5, 5, 4, 4]).falls(0.01)


def test_a_kick_does_not_hide_a_steady_descent():
    errors = [0.98**k + 0.3 * (32 <= k < 37) for k in range(41)]
    trend = Trend.of([{"time": k, "error": error} for k, error in enumerate(errors)], "error")
    assert trend.descends(0.1)
    sawtooth = [{"time": k, "error": 0.9 ** (k % 11)} for k in range(44)]
    assert not Trend.of(sawtooth, "error").descends(0.1)


def test_a_trend_goes_by_time_and_not_by_rows():
    """Most rows show the early fall, and most of the time is spent level."""
    times = [*range(100), 300, 500, 600, 700, 800, 900, 1000]
    rows = [{"time": time, "error": max(100 - time, 1)} for time in times]
    assert not Trend.of(rows, "error").falls(0.001)
    assert Trend.of(rows[:100], "error").falls(0.001)


@pytest.mark.parametrize(
    ("table", "settings"),
    [
        ("sonar.csv", {"topology": "ring:8", "loss": 0.9, "seed": 3, "step": 0.12}),
        ("heart_scale", {"topology": "ring:12", "loss": 0.5, "split": "label", "step": 0.093}),
    ],
)
def test_the_dip_of_a_slow_swing_is_no_improvement(shared, table, settings):
    result = netemu.run(engine="sim", data=shared / "tables" / table, **settings)
    distances = result.metrics.distance
    assert distances.iloc[-1] > 1.5 * distances.iloc[-12:].min()
    assert result.summary["verdict"] == "stalled"


def momentum_on_banknotes(shared, **settings):
    data = shared / "datasets" / "data_banknote_authentication.txt"
    network = {"topology": "cycle:40", "split": "dirichlet:0.05", "batch": 1}
    return netemu.run(engine="arrays", protocol="ass-dsgt", data=data, **network, **settings)


def test_noise_that_scatters_the_agents_does_not_hide_the_fall_of_their_mean(shared):
    result, longer = (
        momentum_on_banknotes(shared, step=0.012, seed=2, iterations=n) for n in (2000, 4000)
    )
    assert longer.summary["distance"] < result.summary["distance"] / 2
    assert result.summary["verdict"] == "improving"


def test_a_run_whose_last_point_is_worse_than_its_first_has_not_settled(shared):
    result = momentum_on_banknotes(shared, step=0.02, iterations=8000)
    objectives = result.metrics.objective
    assert objectives.iloc[-12:].median() < objectives[0] / 2 < objectives[0] < objectives.iloc[-1]
    assert result.summary["verdict"] == "stalled"


def test_agents_that_only_gather_about_a_mean_at_rest_have_stalled():
    rng = np.random.default_rng(1)
    rows = rng.normal(size=(600, 8)) * np.linspace(0.5, 2, 8)
    labels = np.sign(rows @ rng.normal(size=8) + rng.logistic(size=600))
    settings = {"protocol": "pull-diag-gt", "topology": "ring:30", "split": "label", "step": 1.5e-8}
    result = netemu.run(engine="arrays", data=(rows, labels), **settings)
    assert result.metrics.distance.iloc[-20:].is_monotonic_decreasing
    assert result.summary["distance"] > 0.5
    assert result.summary["verdict"] == "stalled"
