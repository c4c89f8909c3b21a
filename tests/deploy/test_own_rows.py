"""Rows that stay on their hosts must make the objective that the scenario means."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

from tests.deploy.trio import NAMES
from tests.shell import ends

pytestmark = pytest.mark.slow
SETTINGS = {"problem": "least-squares", "data": "sample.csv", "l2": 0.1, "step": 0.1}


@pytest.fixture
def tables(trio, shell):
    """Each host's 50 rows, which its file has with the columns in an order of its own."""
    rng, tables = np.random.default_rng(0), {}
    for name, order in zip(("sample", *NAMES), ("abcy", "abcy", "cbay", "ycab"), strict=True):
        tables[name] = pd.DataFrame(rng.normal(size=(50, 4)), columns=list("abcy"))
        tables[name][list(order)].to_csv(shell.folder / f"{name}.csv", index=False)
    for name in NAMES:
        trio.hosts["agents"][name]["data"] = f"{name}.csv"
    return [tables[name] for name in NAMES]


def said(process, status):
    return " ".join(ends(process, status).split())


def test_columns_are_matched_by_name_and_a_missing_one_is_refused(trio, shell, tables):
    for name in NAMES:
        trio.hosts["agents"][name]["rows"] = 50
    trio.bundle(clock="virtual", iterations=400, **SETTINGS)
    trio.run()
    rows = pd.concat(tables).to_numpy()
    features, labels = rows[:, :3], rows[:, 3]
    ridge = features.T @ features + 0.1 * len(rows) * np.eye(3)
    assert np.abs(shell.x() - np.linalg.solve(ridge, features.T @ labels)).max() < 1e-8
    tables[0].rename(columns={"b": "d"}).to_csv(shell.folder / "ada.csv", index=False)
    assert "differ in the column b" in said(trio.node("ada", "--out=again.npz"), 2)
    tables[0][1:].to_csv(shell.folder / "ada.csv", index=False)
    assert "has 49 rows, and the hosts file says 50" in said(trio.node("ada", "--out=again.npz"), 2)


def test_named_columns_are_refused_where_the_sample_has_no_names_to_match(trio, shell, tables):
    np.savetxt(shell.folder / "sample.csv", tables[0], delimiter=",")
    del trio.hosts["observer"]
    for name in NAMES:
        trio.hosts["agents"][name]["rows"] = 50
    trio.bundle(duration="1s", **SETTINGS)
    assert "a sample with the same header" in said(trio.node("bob"), 2)


def test_a_wrong_count_of_all_rows_fails_the_run_and_names_the_right_one(trio, tables):
    trio.hosts["rows"] = 1500
    trio.bundle(**SETTINGS)
    for process in [trio.observer(), *map(trio.node, NAMES)]:
        assert "says rows = 1500, and the hosts have 150" in said(process, 1)


def test_with_no_observer_each_host_needs_its_own_count(trio, tables):
    trio.hosts["rows"] = 150
    del trio.hosts["observer"]
    assert "give each agent its own" in said(trio.bundling(duration="1s", **SETTINGS), 2)


def label(trio, shell, tables, **labels):
    """Give each file's rows its labels in turn. Return all the hosts' rows."""
    for name, table in zip(("sample", *NAMES), [tables[0].copy(), *tables], strict=True):
        table["y"] = np.resize(labels.get(name, ["no", "yes"]), len(table))
        table.to_csv(shell.folder / f"{name}.csv", index=False)
    for name in NAMES:
        trio.hosts["agents"][name]["rows"] = 50
    return pd.concat(tables)


@pytest.mark.parametrize("problem", ["logistic", "mlp"])
def test_a_label_that_the_sample_lacks_is_refused(trio, shell, tables, problem):
    label(trio, shell, tables, bob=["no", "Yes"])  # which sort the other way round
    del trio.hosts["observer"]
    trio.bundle(duration="1s", **SETTINGS | {"problem": problem})
    assert "the label 'Yes' is not" in said(trio.node("bob"), 2)


def test_a_host_may_lack_one_of_the_samples_classes(trio, shell, tables):
    rows = label(trio, shell, tables, bob=["yes"], cy=["no"])
    trio.bundle(clock="virtual", iterations=400, **SETTINGS | {"problem": "logistic", "step": 0.5})
    trio.run()
    model = LogisticRegression(C=1 / (0.1 * len(rows)), fit_intercept=False, tol=1e-12)
    assert np.abs(shell.x() - model.fit(rows[list("abc")], rows["y"]).coef_).max() < 1e-6
