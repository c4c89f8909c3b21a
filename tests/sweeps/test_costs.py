"""Ranks of real runs."""

import netemu


@netemu.protocol(tolerates_loss=True, matrix="W")
async def my_dsgt(node):
    x = node.x0
    s = g = node.gradient(x)
    while True:
        x, s = await node.exchange(average=x - node.step(0) * s, conserve=s)
        g, previous = node.gradient(x), g
        s += g - previous
        yield x


def test_a_copy_of_a_built_in_protocol_ranks_as_it_does():
    settings = {"topology": "cycle:6", "step": 0.5, "iterations": 200, "latency": "5ms"}
    sweep = netemu.sweep(vary={"protocol": ["dsgt", my_dsgt]}, target=0.05, jobs=1, **settings)
    built_in, copy = sorted(sweep.summary["table"], key=lambda row: row["protocol.name"])
    assert copy["discovery_bytes"] > 10 * built_in["discovery_bytes"]
    for cost in ("iterations", "exchanges", "gradients", "seconds", "bytes"):
        assert copy[f"rank_{cost}"] == built_in[f"rank_{cost}"] == 1
