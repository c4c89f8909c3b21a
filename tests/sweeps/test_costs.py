"""Ranks of real runs."""

import json

import numpy as np
import pytest
from typer.testing import CliRunner

import netemu
from netemu.cli.app import app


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
    assert copy["target_bytes"] == built_in["target_bytes"]


def test_the_repeats_of_the_map_under_loss_are_discoverys_bytes():
    settings = {"topology": "cycle:6", "step": 0.2, "iterations": 400, "loss": 0.1}
    sweep = netemu.sweep(vary={"protocol": ["dsgt", my_dsgt]}, target=1e-3, jobs=1, **settings)
    built_in, copy = (
        row["target_bytes"] / row["target_iterations"] for row in sweep.summary["table"]
    )
    assert copy == pytest.approx(built_in, rel=0.001)


def test_an_accuracy_can_be_the_target():
    features = np.random.default_rng(0).normal(size=(400, 4)) * [1, 8, 1, 1]
    labels = np.sign(features[:, 0] + features[:, 1] / 8)
    sweep = netemu.sweep(
        vary={"step": [1e-6, 0.05]},
        data=(features[:300], labels[:300]),
        test=(features[300:], labels[300:]),
        topology="complete:3",
        target="90%",
        iterations=200,
        jobs=1,
    )
    best, still = sweep.summary["table"]
    assert sweep.measure == "test_accuracy"
    assert (best["protocol.step"], best["rank_iterations"], still["reached"]) == (0.05, 1, 0)
    assert best["test_accuracy"] >= 0.9 > still["test_accuracy"]
    assert "test_accuracy ≥ 90%" in repr(sweep)


def test_the_flag_stops_a_run_at_its_target(tmp_path):
    flags = ["--engine=sim", "--topology=ring:3", "--step=0.5", "--target=0.01", "--json"]
    done = CliRunner().invoke(app, ["run", *flags, "--stop-at-target", f"--out={tmp_path}"])
    summary = json.loads(done.stdout)
    assert summary["iterations"] == summary["target"]["iterations"] < 200
    assert summary["verdict"] == "converged"
