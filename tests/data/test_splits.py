import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from netemu.data.dataset import Dataset
from netemu.data.splits import split


def parts_of(labels, how, agents):
    data = Dataset("rows", np.zeros((len(labels), 1)), np.asarray(labels, float), str)
    return split(data, how, agents, np.random.default_rng(0))


@given(
    labels=st.lists(st.integers(0, 3) | st.floats(-5, 5), min_size=8),
    how=st.sampled_from(["iid", "label", "order", "dirichlet:0.001", "dirichlet:100"]),
    agents=st.integers(1, 8),
)
def test_every_row_goes_to_one_agent_and_every_agent_gets_a_row(labels, how, agents):
    parts = parts_of(labels, how, agents)
    assert len(parts) == agents and all(map(len, parts))
    assert sorted(np.concatenate(parts)) == list(range(len(labels)))


def test_order_gives_blocks_that_are_shuffled_within():
    first, second = parts_of(np.zeros(100), "order", 2)
    assert sorted(second) == list(range(50, 100)) and list(first) != sorted(first)


@pytest.mark.parametrize(
    ("how", "low", "high"),
    [
        ("iid", 0.2, 0.25),
        ("dirichlet:1000", 0.2, 0.25),
        ("dirichlet:0.05", 0.6, 1),
        ("label", 1, 1),
    ],
)
def test_how_far_one_class_dominates_an_agent(how, low, high):
    labels = np.arange(5000) % 5
    shares = [np.bincount(labels[part]).max() / len(part) for part in parts_of(labels, how, 5)]
    assert low <= np.mean(shares) <= high
