"""The default search catches eight kinds of mistake, and shrinks each to its cause."""

import pytest

from netemu.testing import ChaosFailure, assert_survives_chaos
from netemu.testing.trial import Trial
from tests.testing import broken

pytestmark = pytest.mark.slow


def caught(protocol, out, **settings):
    with pytest.raises(ChaosFailure) as raised:
        assert_survives_chaos(protocol, out=out, **settings)
    assert raised.value.diagram.read_bytes().startswith(b"\x89PNG")
    return raised.value


def causes(failure):
    """The link settings and the kinds of fault that shrinking has left."""
    links = [key.removeprefix("links.") for key in failure.case if key.startswith("links.")]
    return links + [fault["kind"] for fault in failure.case["faults"]]


def agents(failure):
    return int(failure.case["topology.graph"].split(":")[1])


def test_a_tracker_that_is_averaged(tmp_path):
    assert len(causes(caught(broken.averaged_tracker, tmp_path))) == 1


def test_a_tracker_that_restarts_wrongly(tmp_path):
    failure = caught(broken.starts_at_zero, tmp_path)
    assert causes(failure) in (["crash"], ["pause"], ["cut"], ["partition"])


def test_a_model_that_is_thrown_away(tmp_path):
    failure = caught(broken.throws_its_model_away, tmp_path)
    assert "throws its model away" in str(failure)
    assert len(causes(failure)) == 1


def test_a_duplicate_that_is_counted_twice(tmp_path):
    assert causes(caught(broken.counts_a_duplicate_twice, tmp_path)) == ["duplicate"]


def test_a_stale_message_that_is_believed(tmp_path):
    failure = caught(broken.rewinds_on_a_stale_message, tmp_path)
    assert {"delay", "duplicate", "degrade", "jitter"} & set(causes(failure))


def test_a_copy_that_comes_long_after_the_optimum_is_waited_for():
    late = {"kind": "duplicate", "links": [[0, 1]], "at": "5ms", "until": "10ms", "after": "600ms"}
    trial = Trial({"protocol.name": broken.rewinds_on_a_stale_message, "protocol.step": 0.1}, 1e-8)
    case = {"seed": 0, "topology.graph": "complete:3", "faults": [late | {"count": 1}]}
    assert trial.examine(case).check == "optimum"


def test_a_size_that_is_taken_for_five(tmp_path):
    failure = caught(broken.counts_on_five, tmp_path)
    assert agents(failure) != 5 or "until" not in failure.case["faults"][0]


def test_a_table_that_is_too_small(tmp_path):
    failure = caught(broken.has_a_table_of_sixteen, tmp_path)
    assert (agents(failure), causes(failure)) == (17, [])


def test_a_leader_that_is_never_replaced(tmp_path):
    (fault,) = caught(broken.needs_agent_zero, tmp_path).case["faults"]
    assert "until" not in fault
