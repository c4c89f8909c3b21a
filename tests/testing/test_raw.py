"""A raw exchange hands over what the trace says has arrived, copy for copy and in that order."""

from itertools import count

import pytest

import netemu
from netemu.testing import assert_reaches_optimum, run
from tests.testing.broken import keeps_its_own_sums

MESSY = {"loss": 0.1, "duplicate": 0.4, "latency": "3ms", "jitter": "3ms", "window": "1ms"}


@pytest.mark.parametrize("addressed", [False, True])
def test_it_delivers_each_copy_in_the_order_of_arrival(addressed):
    heard = []

    @netemu.protocol(tolerates_loss=True)
    async def listener(node):
        if node.id == 0:
            heard.clear()  # of the dry run
        for k in count():
            if addressed:
                inbox = await node.send_raw({j: k for j in node.row if j != node.id})
            else:
                inbox = await node.broadcast_raw(k)
            if node.id == 0:
                heard.extend(inbox)
            yield node.x0

    result = run(
        protocol=listener, topology="complete:3", step=1, iterations=100, trace=True, **MESSY
    )
    arrivals = []
    for row in result.trace.dropna(subset=["iteration", "arrived"]).itertuples():
        if row.receiver == "0":
            message = int(row.sender), int(row.iteration)
            arrivals += [(time, message) for time in {row.arrived, row.last_arrived}]
    assert heard == [message for _, message in sorted(arrivals)][: len(heard)]
    numbers = [k for sender, k in heard if sender == 1]
    assert len(numbers) > len(set(numbers)) > 70
    assert numbers != sorted(numbers)


def test_a_protocol_that_filters_for_itself_is_exact():
    settings = {"topology": "ring:3", "step": 0.05, "iterations": 1500}
    assert_reaches_optimum(run(protocol=keeps_its_own_sums, **settings, **MESSY))


def test_one_channel_cannot_be_both_raw_and_filtered():
    async def both(node):
        while True:
            await node.broadcast(1, channel="c")
            await node.broadcast_raw(1, channel="c")
            yield node.x0

    with pytest.raises(netemu.InputError, match="one channel for raw and for filtered"):
        run(protocol=both)
