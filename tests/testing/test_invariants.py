"""An invariant sees every iteration, changes nothing, and the first that is broken ends the run."""

import signal
from itertools import count

import numpy as np
import pytest

import netemu
from netemu import InputError
from netemu.testing import (
    ChaosFailure,
    InvariantError,
    assert_same_bits,
    assert_survives_chaos,
    run,
)

CRASH = {"kind": "crash", "nodes": [1], "at": "10500us", "until": "20ms"}


@netemu.protocol(tolerates_loss=True)
async def counter(node):
    """After k iterations of an epoch, x is k times the agent's number, and it has logged k."""
    for k in count(1):
        node.gradient(node.x0)
        await node.average(0.0)
        node.log(k=k)
        yield np.full_like(node.x0, k * node.id)


def states_of(**settings):
    states = []
    result = run(invariants=states.append, **settings)
    return states, result


@pytest.mark.parametrize("pacing", ["sync", "async"])
def test_it_sees_each_agents_x_and_log_in_every_iteration(pacing):
    states, result = states_of(protocol=counter, step=1, iterations=300, pacing=pacing)
    assert [state.iteration for state in states] == list(range(301))
    assert "k" not in states[0].logged
    for k, state in enumerate(states[1:], 1):
        assert state.x[:, 0].tolist() == [k * agent for agent in range(5)]
        assert state.logged["k"].tolist() == [k] * 5
    assert states[-1].previous is states[-2]
    assert states[-1].distance.max() == pytest.approx(result.summary["distance"])


def test_it_sees_a_crash_and_its_epochs():
    states, _ = states_of(protocol=counter, step=1, iterations=60, faults=[CRASH])
    for state in states:
        down = 0.0105 <= state.time < 0.02
        assert state.alive.tolist() == [True, not down, True, True, True]
        assert np.isnan(state.x[1]).all() == down
    assert states[5].epochs.tolist() == [1] * 5
    assert states[-1].epochs.min() > 1


def test_it_changes_no_bit_of_the_run():
    settings = {"step": 0.1, "iterations": 300, "loss": 0.2, "faults": [CRASH]}
    assert_same_bits(states_of(**settings)[1], run(**settings))


def test_an_invariant_waits_for_a_name_to_be_logged():
    with pytest.raises(InvariantError, match="broken in iteration 4,"):
        run(protocol=counter, step=1, iterations=9, invariants=lambda s: s.logged["k"] < 4)


def test_a_name_that_is_never_logged_does_not_pass_in_silence():
    with pytest.raises(InputError, match="reads 'kk', which the protocol never logs; did you"):
        run(protocol=counter, step=1, iterations=9, invariants=lambda s: ~(s.logged["kk"] > 4))


def below_forty(state):
    return state.x[:, 0] < 40


def asserts_below_forty(state):
    assert state.x.max() < 40, "it has reached forty"


@pytest.mark.parametrize(
    ("invariant", "complaint"),
    [
        (below_forty, "below_forty is broken in iteration 10, .*False for agent 4$"),
        (asserts_below_forty, "it has reached forty"),
        (lambda state: state.x.max() < 40, "it returned False"),
    ],
)
def test_the_first_violation_ends_the_run(invariant, complaint):
    with pytest.raises(InvariantError, match=complaint) as raised:
        run(protocol=counter, step=1, invariants=[lambda state: True, invariant])
    assert raised.value.state.iteration == 10
    assert raised.value.result.summary["iterations"] < 20


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ({"invariants": [3]}, "a function of a state, and 3 is not"),
        ({"invariants": lambda state: 1 / 0}, r"raised ZeroDivisionError.*test_invariants.py"),
        ({"invariants": lambda state: state.x.max()}, "must return True, False"),
        ({"invariants": below_forty, "engine": "arrays"}, "an engine with agents"),
    ],
)
def test_a_bad_invariant_is_bad_input(settings, complaint):
    with pytest.raises(InputError, match=complaint):
        run(step=0.1, iterations=5, **settings)


def test_ctrl_c_is_not_lost_to_a_violation_at_the_same_moment():
    def interrupted(state):
        signal.raise_signal(signal.SIGINT)
        return False

    with pytest.raises(KeyboardInterrupt):
        run(step=0.1, invariants=interrupted)


@pytest.mark.slow
def test_processes_give_it_the_same_states():
    settings = {"step": 0.1, "iterations": 40, "loss": 0.2, "faults": [CRASH]}
    ours, theirs = (states_of(engine=engine, **settings)[0] for engine in ("sim", "processes"))
    assert [state.x.tobytes() for state in ours] == [state.x.tobytes() for state in theirs]


def all_are_alive(state):
    return state.alive


@pytest.mark.slow
def test_the_search_shrinks_a_violation_and_its_file_replays_it(tmp_path):
    with pytest.raises(ChaosFailure, match="all_are_alive is broken") as raised:
        assert_survives_chaos("dsgt", invariants=all_are_alive, step=0.1, jobs=1, out=tmp_path)
    (fault,) = raised.value.case["faults"]
    assert (fault["kind"], fault["nodes"]) == ("crash", ["0"])
    assert not any(key.startswith("links.") for key in raised.value.case)
    with pytest.raises(InvariantError) as again:
        run(raised.value.scenario, invariants=all_are_alive)
    assert str(again.value) in str(raised.value)
    assert f"netemu.testing.run({str(raised.value.scenario)!r}, invariants=" in str(raised.value)
