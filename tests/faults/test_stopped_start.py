"""An agent that is stopped just as it begins an epoch goes quietly."""

import warnings

import pytest

from netemu.agent.agent import Agent
from tests.faults.bench import START, TRIANGLE, Bench


def interrupt(*_):
    raise KeyboardInterrupt


def interrupt_after_starting(agent, now, review=Agent._review):
    review(agent, now)
    interrupt()


@pytest.mark.parametrize("when", ["it reports its epoch", "its protocol is about to run"])
def test_an_interrupt_leaves_no_coroutine_that_was_never_awaited(when, monkeypatch):
    agent = Bench(TRIANGLE).run(START).agents[0]
    if when == "it reports its epoch":
        agent._on_epoch = interrupt
    else:
        monkeypatch.setattr(Agent, "_review", interrupt_after_starting)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        with pytest.raises(KeyboardInterrupt):
            agent.step(START)
        agent.stop()
    assert [str(warning.message) for warning in caught] == []
