"""A network in many parts: each part's step, the verdict, and the step that the advice names."""

import re
from itertools import count

import numpy as np
import pytest

import netemu
from netemu import protocol
from netemu.autostep import parts


def in_threes(rows, **settings):
    """A cycle that is soon cut into parts of three agents."""
    cuts = [
        {"kind": "partition", "nodes": [first, first + 1, first + 2], "at": "50ms"}
        for first in range(0, len(rows) - 3, 3)
    ]
    usual = {"topology": f"cycle:{len(rows)}", "problem": "least-squares", "engine": "sim"}
    return netemu.run(data=rows, faults=cuts, **usual | settings).summary


def gaussian(scales):
    rng = np.random.default_rng(0)
    features = rng.standard_normal((len(scales), 20, 6))
    labels = features.sum(axis=2) + 0.1 * rng.standard_normal(features.shape[:2])
    return [(scale * own, y) for scale, own, y in zip(scales, features, labels, strict=True)]


@pytest.mark.parametrize("most_parts", [parts._MOST_PARTS, 3], ids=["tried", "carried over"])
def test_one_long_row_in_the_last_part_does_not_blow_it_up(monkeypatch, most_parts):
    monkeypatch.setattr(parts, "_MOST_PARTS", most_parts)
    rows = gaussian([1] * 21)
    for features, _ in rows[-3:]:
        features[1] *= 12
    summary = in_threes(rows, protocol="gt-saga", batch=1, iterations=1000)
    assert summary["status"] == "finished"
    assert max(part["distance"] for part in summary["parts"][:-1]) < 1e-3
    assert summary["parts"][-1]["distance"] < 1


def test_the_noise_of_a_loud_part_is_not_judged_by_a_quiet_one():
    rows = gaussian([1] * 6)
    for _, labels in rows[3:]:
        labels *= 100
    summary = in_threes(rows, protocol="dsgt", batch=2, step=0.02)
    assert summary["verdict"] == "settled"


def test_a_part_that_hardly_moves_does_not_hide_behind_the_noise_of_another():
    flat = [(features / 1000, labels / 300) for features, labels in gaussian([1] * 3)]
    noisy = [
        (features, labels + 10 * np.cos(100 * labels)) for features, labels in gaussian([1] * 3)
    ]
    summary = in_threes(flat + noisy, protocol="dsgt", batch=2, step=0.005, l2=0)
    assert summary["parts"][0]["distance"] > 5
    assert summary["verdict"] != "settled"


@protocol(tolerates_loss=True, matrix="W", separable=True)
async def reckless_in_the_end(node):
    x = node.x0
    for k in count():
        boldness = 1000 if k > 2500 and node.id >= 3 else 1
        x = await node.average(x - boldness * node.step(k) * node.gradient(x))
        yield x


@pytest.mark.filterwarnings("ignore:the run diverged")
@pytest.mark.parametrize("decay", [{}, {"protocol.decay_after": 100_000}])
def test_the_advice_names_the_step_of_the_part_that_blew_up(decay):
    rows = gaussian([10] * 3 + [1] * 3)
    summary = in_threes(rows, protocol=reckless_in_the_end, iterations=3000, set=decay)
    advised, taken = map(
        float, re.search(r"below (\S+) .* took (\S+)\)", summary["reason"]).groups()
    )
    assert summary["status"] == "diverged"
    assert taken > 5 * summary["step"]
    assert advised == summary["step"]  # the other part could bear no more
