import math

import numpy as np
import pytest

import netemu

SHARES = {
    "constant": lambda k: 1,
    "decay": lambda k: 1 / (1 + k / 4),
    "decay:10": lambda k: 1 / (1 + k / 10),
    "cosine": lambda k: (1 + math.cos(math.pi * k / 40)) / 2,
    "warm-up": lambda k: min((k + 1) / 4, 1),
    "warm-up:10+cosine": lambda k: (
        (k + 1) / 10 if k < 10 else (1 + math.cos(math.pi * (k - 10) / 30)) / 2
    ),
}


def slope(x, agent):
    return -x.sum(), -np.ones(1)


def travelled(**settings):
    """Down a constant slope, x is the sum of the steps."""
    usual = {"engine": "sim", "protocol": "dgd", "topology": "cycle:3", "iterations": 40}
    return netemu.run(problem=slope, parameters=1, step=0.5, **usual | settings).x


@pytest.mark.parametrize("name", SHARES)
def test_a_named_schedule_gives_its_steps(name):
    np.testing.assert_allclose(travelled(schedule=name), 0.5 * sum(map(SHARES[name], range(40))))


def test_decay_after_works_alone_and_under_a_schedule():
    expected = travelled(schedule="decay:10")
    assert (travelled(decay_after=10) == expected).all()
    assert (travelled(decay_after=10, schedule="decay") == expected).all()


def test_a_function_reaches_real_processes_and_its_folder_repeats_the_run(tmp_path):
    x = travelled(schedule=lambda k: 0.5 ** (k // 10), engine="processes", out=tmp_path / "run")
    np.testing.assert_allclose(x, 0.5 * 18.75)
    assert (netemu.run(tmp_path / "run/scenario.toml", engine="sim").x == x).all()


def test_a_function_is_looked_for_beside_the_scenario(tmp_path):
    (tmp_path / "mine.py").write_text("def half(k):\n    return 0.5\n")
    (tmp_path / "run.toml").write_text('[protocol]\nschedule = "mine.py:half"\n')
    np.testing.assert_allclose(travelled(scenario=tmp_path / "run.toml"), 10)


def test_a_protocol_with_its_own_schedule_keyword_keeps_it():
    async def own(node, schedule="slow"):
        while True:
            yield await node.average(node.x0 + node.step(5) * len(schedule))

    np.testing.assert_allclose(travelled(protocol=own, set={"protocol.schedule": "ab"}), 1)


def test_frsd_stays_stable_through_a_warm_up():
    run = netemu.run(
        protocol="frsd", topology="ring:4", step=0.05, schedule="warm-up:100", engine="sim"
    )
    assert run.summary["verdict"] == "converged"


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"schedule": "cosin"}, "did you mean cosine"),
        ({"schedule": "decay:0"}, "from 1 up"),
        ({"schedule": "decay:5", "decay_after": 5}, "not both"),
        ({"schedule": "warm-up:40+cosine"}, "shorten the warm-up"),
        ({"schedule": "cosine", "iterations": None, "duration": "1s"}, "cosine:1000"),
        ({"schedule": 3}, "neither a name nor a function"),
        ({"schedule": lambda k: 1 / k}, "iteration 0: ZeroDivisionError"),
        ({"schedule": lambda k: -1}, "a number from 0 up"),
    ],
)
def test_a_schedule_that_cannot_run_is_refused(settings, cause):
    with pytest.raises(netemu.InputError, match=cause):
        travelled(**settings)


def automatic(**settings):
    usual = {"engine": "arrays", "protocol": "dsgt", "topology": "cycle:4", "iterations": 600}
    return netemu.run(**usual | settings).summary


def test_the_automatic_step_is_stable_at_the_peak_of_a_late_warm_up_or_a_small_function():
    step = automatic(problem="least-squares")["step"]
    late = automatic(problem="least-squares", schedule="warm-up:500")
    assert (late["step"], late["verdict"]) == (step, "converged")
    small = automatic(problem="least-squares", schedule=lambda k: 0.01)
    assert (small["step"], small["verdict"]) == (pytest.approx(100 * step), "converged")


@pytest.mark.parametrize("schedule", ["decay", "cosine"])
def test_with_noise_a_falling_schedule_gets_a_larger_step_and_is_not_called_settled(schedule):
    falling = automatic(batch=4, schedule=schedule)
    assert falling["step"] > automatic(batch=4)["step"]
    assert falling["verdict"] == "improving"


@pytest.mark.parametrize("kind", ["crash", "pause"])
def test_an_agent_that_comes_back_rejoins_the_others_schedule(kind):
    """Left behind, it would alone have a step at the end, and drag all to its own optimum."""
    result = netemu.run(
        problem=lambda x, agent: (((x - agent) ** 2).sum() / 2, x - agent),
        parameters=1,
        **{"engine": "sim", "protocol": "dgd", "topology": "cycle:4", "iterations": 600},
        **{"step": 0.1, "schedule": "cosine"},
        faults=[{"kind": kind, "nodes": [3], "at": "100ms", "until": "200ms"}],
    )
    np.testing.assert_allclose(result.x, 1.5, atol=0.02)
