"""Published data sets, against optima found independently."""

import json

import pytest

import netemu


@pytest.fixture
def banknote(shared):
    return [
        *("--protocol", "pull-sum-gt", "--topology", "paper-ring3"),
        *("--data", shared / "datasets/data_banknote_authentication.txt", "--l2", 0.01),
        *("--split", "label", "--step", 0.03, "--latency", "50ms", "--jitter", "10ms"),
        *("--loss", 0.2),
    ]


@pytest.mark.slow
def test_twenty_processes_reach_the_exact_optimum_of_banknote_at_20_percent_loss(shell, banknote):
    run = shell.run(*banknote, "--iterations", 14_000, "--json")
    summary = json.loads(run.out)
    assert (run.returncode, summary["engine"], summary["verdict"]) == (0, "processes", "converged")
    assert summary["distance"] <= 1e-6
    assert summary["objective"] == pytest.approx(0.1338627563, abs=1e-9)


@pytest.mark.slow
def test_without_recovery_it_says_that_it_stalled_and_how_far_off(shell, banknote):
    unrecovered = ("--set", "links.recovery=none", "--iterations", 20_000)
    run = shell.run(*banknote, *unrecovered, "--engine", "sim", "--out", "out")
    summary = shell.summary("out")
    distance = summary["distance"]
    # Renormalising lets this tracker grow by about 0.5% an iteration, so x drifts off for good.
    assert (summary["status"], summary["verdict"]) == ("diverged", "stalled")
    assert distance > 0.1
    assert "stalled" in run.out
    assert f"{distance:.2g} from the optimum" in " ".join(run.out.split())


@pytest.mark.slow
def test_dsgt_on_a9a_with_the_automatic_step_and_10_percent_loss(shared):
    result = netemu.run(
        protocol="dsgt",
        topology="cycle:20",
        data=shared / "datasets/a9a",
        batch=200,
        loss=0.1,
        iterations=3000,
    )
    assert result.summary["objective"] == pytest.approx(0.3727237469, abs=1e-3)


@pytest.mark.slow
def test_the_automatic_step_sees_past_the_setback_of_frsd_on_sonar(shared):
    result = netemu.run(
        protocol="frsd",
        topology="paper-ring2",
        data=shared / "tables/sonar.csv",
        split="label",
        batch=1,
        engine="arrays",
    )
    gaps = result.metrics.suboptimality
    assert gaps.iloc[-1] < gaps[0] / 4


def test_a_fall_from_far_above_the_start_blames_the_step(shared):
    summary = netemu.run(
        protocol="frsd",
        topology="ring:24",
        data=shared / "tables/heart_scale",
        split="dirichlet:0.3",
        step=7.6e-5,
        engine="arrays",
    ).summary
    assert summary["verdict"] == "improving"
    assert "far above its start: try a --step well below 7.6e-05" in summary["advice"]
