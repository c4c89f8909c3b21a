"""A few cases of the campaign in benchmarks/, and its own checks. Nothing here is timed."""

from dataclasses import replace

import pytest

import netemu
from benchmarks.auto_step.assess import assess
from benchmarks.auto_step.cases import make_case
from netemu.metrics.verdict import Judgement, Verdict

FALLING = "it is still falling"


def run_case(number, **changes):
    case = make_case(number)
    return netemu.run(set=case.settings | {"data": case.rows, "engine": "sim"} | changes)


@pytest.mark.slow
def test_default_runs_arrive_and_say_so_truly():
    findings = [assess(make_case(number)) for number in range(300, 312)]
    assert [found for found in findings if found.trouble or found.lie] == []
    assert sum(found.ratio is not None and not found.near_best for found in findings) <= 1


@pytest.mark.slow
@pytest.mark.parametrize("number", [4044, 4181])  # unscaled columns, and lost messages
def test_jitter_over_a_flat_direction_is_not_taken_for_a_bias(number):
    assert assess(make_case(number)).near_best


@pytest.mark.slow
def test_a_dense_graph_is_tried_for_long_enough_before_its_crash():
    result = run_case(5089)  # pull-diag-gt on complete:30
    assert result.summary["verdict"] == "converged"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("number", "most"),
    [
        pytest.param(5448, 1e-3, id="admm-tracking, whose state begins at 0"),
        pytest.param(5493, 1e-8, id="gt-saga, whose noise a step feeds"),
        pytest.param(5813, 1e-3, id="an instability that noise hides"),
        pytest.param(5525, 0.8, id="progress only at the limit of stability"),
        pytest.param(13060, 0.7, id="smaller steps that only fail later"),
        pytest.param(11225, 0.8, id="a limit that falls as trials get longer"),
        pytest.param(11580, 1e-6, id="an oscillation that waxes and wanes"),
        pytest.param(6467, 1e-4, id="a bias that lost messages jostle"),
        pytest.param(14169, 0.9, id="a setback that the whole run does not make up for"),
        pytest.param(12577, 0.9, id="a slight relapse"),
        pytest.param(34886, 1e-6, id="progress that was made before a delay began"),
        pytest.param(30004, 0.9, id="a crawl, where a larger step makes up for its setback"),
        pytest.param(44478, 0.8, id="a crawl with noise and loss"),
        pytest.param(50599, 0.85, id="steps that a wide grid would leap on its way down"),
    ],
)
def test_what_a_trial_barely_shows_decides_the_step(number, most):
    result = run_case(number)
    gaps = result.metrics.suboptimality
    assert gaps.iloc[-10:].max() < most * gaps[0]
    assert result.summary["verdict"] != "stalled"


@pytest.mark.slow
@pytest.mark.parametrize(
    "number",
    [
        pytest.param(6945, id="push-diging, which blows up after a third of the run"),
        pytest.param(15780, id="k-gt, for which no step of the first long round fails"),
        pytest.param(6882, id="a step past the limit, whose nudge dies away"),
        pytest.param(31210, id="a climb that is no passing setback"),
    ],
)
def test_a_step_that_goes_wrong_late_on_a_ring_is_not_taken(number):
    found = assess(make_case(number))
    assert found.trouble == ""
    assert found.gap < 0.8


@pytest.mark.slow
@pytest.mark.parametrize(
    "number",
    [
        pytest.param(7125, id="momentum beside a slow agent"),
        pytest.param(40951, id="noise that still piles up when a trial ends"),
        pytest.param(20464, id="a noisy fall after a plateau"),
        pytest.param(32122, id="a pause in a fall that has no floor"),
    ],
)
def test_a_noisy_run_under_faults_gets_on_and_says_so(number):
    result = run_case(number)
    gaps = result.metrics.suboptimality
    assert gaps.iloc[-1] < gaps[0] / 4
    assert result.summary["verdict"] == "improving"


@pytest.mark.slow
def test_a_floor_of_noise_along_few_directions_is_settled():
    result = run_case(31216, step=0.63)  # which is at its floor by the run's middle
    gaps = result.metrics.suboptimality
    assert gaps.iloc[-1] < gaps[0] / 4
    assert result.summary["verdict"] == "settled"


@pytest.mark.slow
def test_a_floor_that_wanders_slowly_is_settled():
    result = run_case(30128, step=0.099)  # its later samples vary by 0.39 of what a χ² does
    gaps = result.metrics.suboptimality
    assert gaps.iloc[-1] < gaps[0] / 100
    assert result.summary["verdict"] == "settled"


@pytest.mark.slow
def test_a_longer_run_leaves_its_crawl_too():
    gaps = run_case(30004, engine="arrays", iterations=3000).metrics.suboptimality
    assert gaps.iloc[-1] < 0.9 * gaps[0]


@pytest.mark.slow
def test_a_crawl_that_goes_wrong_late_gets_a_smaller_step():
    ring = {"topology": "ring:30", "protocol": "pull-diag-gt", "batch": "full", "iterations": 3737}
    result = run_case(44478, engine="arrays", **ring)
    gaps = result.metrics.suboptimality
    assert result.summary["status"] == "finished"
    assert gaps.iloc[-1] < 1.01 * gaps[0]  # no step gets anywhere here


@pytest.mark.parametrize(
    ("step", "iterations", "loss", "lie"),
    [(0.006, 200, 0, FALLING), (0.006, 200, 0.1, FALLING), (0.1, 1200, 0, "")],
)
def test_it_disputes_a_stall_only_if_the_run_falls_on(step, iterations, loss, lie, monkeypatch):
    monkeypatch.setattr("netemu.recording.ending.judge", lambda _: Judgement(Verdict.STALLED))
    case = make_case(1040)
    settings = {"protocol": "dgd", "step": step, "l2": 0.1, "iterations": iterations, "loss": loss}
    assert assess(replace(case, settings=case.settings | settings)).lie == lie


@pytest.mark.parametrize(
    ("step", "trouble"), [(1e-7, "stands still"), (0.3, ""), (2.9, "oscillates"), (1e4, "diverges")]
)
def test_it_tells_a_bad_step_from_a_good_one(step, trouble):
    case = make_case(1040)  # logistic, on scaled real data
    settings = {"step": step, "l2": 0.1, "iterations": 200}
    found = assess(replace(case, settings=case.settings | settings))
    assert found.trouble == trouble


@pytest.mark.slow
@pytest.mark.parametrize(
    "number", [236, 503, 578, 481, 710, 1167, 1486, 1546, 1630, 2052, 5072, 5125, 6531, 6585]
)
def test_heavy_loss_a_slow_agent_and_many_parts_upset_neither_the_step_nor_the_verdict(number):
    found = assess(make_case(number))
    assert (found.trouble, found.lie) == ("", "")
