"""The two kinds of exchange, and the three kinds of recovery."""

from itertools import permutations

import numpy as np
import pytest

from netemu import InputError
from netemu.agent.channel import Channel, Shapes
from netemu.agent.epoch import Weights
from netemu.agent.setup import Sums
from netemu.testing import assert_conserves_tracker, assert_reaches_optimum, run
from tests.faults.bench import fault

ROW = np.array([0.5, 0.3, 0.2])


def channel(kind, me=0):
    shapes = ((1,), None) if kind == "average" else (None, (1,))
    return Channel(b"n", me, Weights((0, 1, 2), ROW, ROW), Shapes(*shapes), Sums.DOUBLE)


def body(number):
    return np.array([number], float).tobytes()


def averaged(receiver, own, *messages):
    receiver.offer(np.array([own], float), None)
    for sender, sequence, number in messages:
        receiver.put(sender, sequence, body(number))
    return receiver.mix()[0].item()


def test_average_normalises_the_row_over_those_heard():
    assert averaged(channel("average"), 1, (2, 0, 8)) == pytest.approx((0.5 + 0.2 * 8) / 0.7)


def test_average_keeps_its_own_if_nothing_new_came():
    receiver = channel("average")
    averaged(receiver, 1, (1, 0, 5), (2, 0, 8))
    assert averaged(receiver, 3) == 3


def test_average_takes_the_newest_message():
    mixed = averaged(channel("average"), 0, (1, 1, 5), (1, 3, 8), (1, 2, 6))
    assert mixed == pytest.approx(0.3 * 8 / 0.8)


def test_duplicates_and_stale_messages_are_discarded():
    receiver = channel("average")
    averaged(receiver, 1, (1, 7, 5), (2, 7, 8))
    assert averaged(receiver, 3, (1, 7, 5), (2, 6, 4)) == 3


def test_sums_run_in_sender_order():
    messages = [(1, 0, 1e17), (2, 0, -1.5e17)]
    assert len({averaged(channel("average"), 1, *order) for order in permutations(messages)}) == 1


def test_conserve_broadcasts_the_running_sum_in_float64():
    sender = channel("conserve")
    bodies = [sender.offer(None, np.array([n], np.float32)).body for n in (2**30, 1, -4)]
    assert bodies == [body(2**30), body(2**30 + 1), body(2**30 - 3)]


def test_what_a_lost_message_carried_comes_with_the_next():
    sender, receiver = channel("conserve", 1), channel("conserve")
    results = []
    for sequence, (offer, arrives) in enumerate([(10, True), (20, False), (40, True)]):
        receiver.offer(None, np.array([2.0]))
        sent = sender.offer(None, np.array([float(offer)])).body
        if arrives:
            receiver.put(1, sequence, sent)
        results.append(receiver.mix()[1].item())
    assert results == pytest.approx([0.5 * 2 + 0.3 * 10, 0.5 * 2, 0.5 * 2 + 0.3 * 60])


def test_with_no_recovery_loss_moves_the_limit_and_the_result_says_so():
    result = run(protocol="dsgt", loss=0.1, recovery="none", step=0.1, iterations=800)
    assert result.summary["consensus_error"] < 1e-9
    assert result.summary["distance"] > 0.01
    assert result.summary["verdict"] == "stalled"
    assert "recovery none" in repr(result)


def test_retransmission_turns_loss_into_delay():
    plain = run(latency="5ms", step=0.1, iterations=50)
    lossy = run(latency="5ms", step=0.1, iterations=50, loss=0.3, recovery="retransmit")
    assert np.array_equal(plain.x, lossy.x)
    assert lossy.summary["emulated_seconds"] > 2 * plain.summary["emulated_seconds"]
    assert lossy.summary["messages_lost"] / lossy.summary["messages_sent"] == pytest.approx(
        0.3, abs=0.03
    )


def test_retransmission_heals_like_running_sums():
    faults = [fault("crash", [0], "1s", "2s"), fault("cut", [[1, 2]], "1500ms", "3s")]
    result = run(loss=0.3, recovery="retransmit", faults=faults, iterations=900)
    assert_reaches_optimum(result)
    assert result.summary["epochs"] > 2


@pytest.mark.parametrize("protocol", ["pull-sum-gt", "pull-diag-gt", "dsgt", "ss-dsgt"])
def test_trackers_are_conserved_under_loss_and_a_crash(protocol):
    links = {"loss": 0.3, "duplicate": 0.2, "jitter": "2ms", "distribution": "pareto"}
    crash = fault("crash", [1], "200ms")
    assert_conserves_tracker(protocol=protocol, links=links, faults=[crash], iterations=800)


def test_a_protocol_that_does_not_tolerate_loss_runs_on_it_only_as_advised():
    lossy = {"protocol": "frsd", "loss": 0.1, "step": 0.01, "iterations": 5}
    with pytest.raises(InputError, match="retransmit"):
        run(**lossy)
    assert run(**lossy, recovery="retransmit").summary["pacing"] == "sync"
    assert run(**lossy, recovery="none").summary["pacing"] == "async"
