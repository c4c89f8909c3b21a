"""A live agent is never taken for dead, and a dead one soon is."""

import pytest

from netemu import InputError
from netemu.agent import LinkTerms
from netemu.agent.neighbours import Neighbours
from netemu.testing import assert_reaches_optimum, run
from netemu.units import MILLISECOND, SECOND
from tests.faults.bench import fault, plan_of

STAR = {"topology": "star:4", "step": 0.05, "seed": 3}
CRASH = {"topology": "complete:4", "protocol": "dsgt", "step": 0.1, "duration": "300ms"}


def healed_after(**settings):
    """The milliseconds from agent 3's crash to the next epoch, or None."""
    events = run(faults=[fault("crash", [3], "50ms")], **CRASH | settings).events
    later = events[(events.event == "epoch") & (events.time > 0.05)].time
    return 1000 * (later.max() - 0.05) if len(later) else None


@pytest.mark.parametrize(("factor", "at"), [(30, "0ms"), (1000, "400ms")])
def test_a_slow_agent_starts_no_epoch(factor, at):
    slow = fault("slow", [1], at, factor=factor)
    assert run(**STAR, loss=0.3, faults=[slow], iterations=1500).summary["epochs"] == 1


@pytest.mark.slow
def test_a_run_with_a_slow_agent_stays_converged():
    slow = fault("slow", [1], factor=30)
    result = run(
        topology="star:4", problem="logistic", loss=0.3, seed=3, faults=[slow], iterations=8000
    )
    assert result.summary["epochs"] == 1
    assert result.summary["distance"] < 2 * result.metrics.distance.min() + 1e-14


@pytest.mark.parametrize("protocol", ["dsgt", "pull-sum-gt"])
def test_an_overflowing_queue_starts_no_epoch(protocol):
    narrow = fault("degrade", [[1, 0]], "20ms", bandwidth="30kbit/s", queue=2)
    settings = STAR | {"protocol": protocol, "step": 0.01}
    result = run(**settings, loss=0.3, faults=[narrow], iterations=2500)
    assert result.links.overflowed.max() > 2000
    assert result.summary["epochs"] == 1
    assert result.summary["distance"] < result.metrics.distance[0] / 100


def test_each_link_has_its_own_timeout():
    bad_link = [{"links": [[0, 1]], "loss": 0.8}]
    assert healed_after() < 15
    timeouts = {
        (link.sender, bundle.setup.id): link.terms.timeout
        for bundle in plan_of(override=bad_link, **CRASH | {"protocol": "pull-sum-gt"}).bundles
        for link in bundle.links
    }
    assert timeouts.pop((0, 1)) > 10 * max(timeouts.values())
    assert healed_after(override=bad_link) < 15


@pytest.mark.parametrize(("longest_stall", "timeout"), [(0, 12), (1000, 48), (30, 30)])
def test_a_link_that_may_stall_learns_more_from_a_silence(longest_stall, timeout):
    neighbours, terms = Neighbours(0, 1.0), LinkTerms(1.0, 10, longest_stall=longest_stall)
    for now, heard in enumerate((True, False, False, False, True)):
        if heard:
            neighbours.heard[1] = terms
        neighbours.count(now, 1, ())
    assert neighbours.timeouts == [timeout]


@pytest.mark.parametrize(("stall_ms", "dropped"), [(200 + 400 + 800 + 1600, False), (3400, True)])
def test_over_tcp_a_first_stall_of_four_losses_drops_nobody(stall_ms, dropped):
    terms = LinkTerms(1.0, SECOND).with_stalls(10 * SECOND)
    neighbours = Neighbours(0, 1.0)
    neighbours.heard[1] = terms
    neighbours.count(0, 0, ())
    assert neighbours.count(stall_ms * MILLISECOND, stall_ms * MILLISECOND, ()) is dropped


def test_over_tcp_a_given_timeout_stays():
    assert LinkTerms(1.0, SECOND, adaptive=False).with_stalls(10 * SECOND).timeout == SECOND


def test_a_given_timeout_is_obeyed():
    assert 100 <= healed_after(timeout="100ms") <= 155
    assert healed_after(timeout="never") is None


def test_with_no_timeout_a_long_cut_is_only_a_burst_of_loss():
    cut = fault("cut", [[0, 1]], "20ms", "150ms")
    result = run(faults=[cut], timeout="never", **CRASH | {"duration": "600ms"})
    assert result.summary["epochs"] == 1
    assert_reaches_optimum(result)


@pytest.mark.parametrize("timeout", ["soon", 0, 5])
def test_a_timeout_that_is_no_time_is_refused(timeout):
    with pytest.raises(InputError, match=r"agents\.timeout.*never"):
        run(timeout=timeout)
