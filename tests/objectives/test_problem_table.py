import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tomli_w
from scipy import sparse

from netemu.errors import InputError
from netemu.problems.build import build_objective
from netemu.problems.rows import own_rows
from netemu.problems.saving import saved
from netemu.scenario.problem import ProblemTable

RNG = np.random.default_rng(7)
X = RNG.normal(size=(40, 3))
Y = np.arange(40) % 2
WIDE = sparse.random_array((40, 3000), density=0.01, format="csr", random_state=2)
FRAME = pd.DataFrame({"kind": np.array(["no", "yes"])[Y], "a": X[:, 0], "site": list("abcd") * 10})
FRAME.loc[5, "a"] = np.nan


def draws(problem):
    return [f.sampler(np.random.default_rng(0))(f.x0 + 1) for f in problem.objectives]


@pytest.mark.parametrize(
    "keys",
    [
        {},
        {"kind": "mlp"},
        {"data": "paper-synthetic"},
        {"kind": "average", "data": X},
        {"data": (X, Y), "standardize": True, "intercept": True, "test": (X[:5], Y[:5])},
        {"data": (WIDE, Y), "test": (WIDE[:5], Y[:5]), "split": "dirichlet:1"},
        {"data": [(X[a:b], Y[a:b]) for a, b in [(0, 3), (3, 20), (20, 21), (21, 40)]]},
        {"data": FRAME, "label": "kind", "one_hot": True, "missing": "drop", "positive": "no"},
    ],
)
def test_a_saved_table_repeats_the_problem_to_the_bit(build, tmp_path, keys):
    keys = {"batch": 2, **keys}
    text = tomli_w.dumps(saved(ProblemTable(**keys), tmp_path).model_dump(exclude_none=True))
    first, second = build(**keys), build(**tomllib.loads(text))
    assert {"l2", "nonconvex", "noise", "split"} <= tomllib.loads(text).keys()
    assert np.array_equal(draws(first), draws(second))
    assert first.accuracy(first.whole.x0 + 1) == second.accuracy(first.whole.x0 + 1)


def test_paths_are_anchored_and_names_are_not():
    folder = Path("/scenarios")
    table = ProblemTable(kind="own.py:f", data="a9a", test=Path("a9a")).relative_to(folder)
    assert (table.kind, table.data, table.test) == ("/scenarios/own.py:f", "a9a", "/scenarios/a9a")


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"split": "lable"}, "did you mean label"),
        ({"split": "dirichlet"}, "positive ALPHA"),
        ({"split": "dirichlet:0"}, "positive ALPHA"),
        ({"batch": 0}, "number of rows"),
        ({"l2": -1}, "greater than or equal to 0"),
        ({"agents": 41, "data": (X, Y)}, "41 agents but data has only 40 rows"),
        ({"dimension": 10**9}, "past the limit"),
        ({"rows": 10**9}, "past the limit"),
        ({"kind": "mlp", "hidden": "100000,100000"}, "parameters, past the limit"),
        ({"data": (X, Y), "rows": 5}, "size of synthetic data"),
        ({"data": [(X, Y)] * 3}, "3 parts for 4 agents"),
        ({"data": X}, "has no labels"),
    ],
)
def test_bad_settings_are_refused(build, keys, message):
    with pytest.raises(ValueError, match=message):
        build(**keys)


@pytest.mark.parametrize("kind", ["average", "least-squares", "logistic", "mlp"])
def test_an_agent_that_reads_its_own_file_has_the_same_f_i(build, tmp_path, kind):
    for name, rows in (("0.npz", np.arange(7) * 2), ("1.npz", np.arange(7, 40))):
        np.savez(tmp_path / name, X=X[rows], y=Y[rows])
    table = ProblemTable(kind=kind, classes=[0, 1])
    planned = build(2, kind=kind, data=tmp_path).objectives[0]
    own = build_objective(table, own_rows(table, tmp_path / "0.npz"), agents=2, rows=40, seed=0)
    assert own.x0 == pytest.approx(planned.x0, abs=1e-15)
    x = planned.x0[None] + 0.1
    assert own.evaluate(x)[1] == pytest.approx(planned.evaluate(x)[1], rel=1e-4, abs=1e-12)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"standardize": True}, "need every agent's rows"),
        ({}, "set problem.dimension"),
        ({"kind": "mlp", "dimension": 5}, "list them in problem.classes"),
    ],
)
def test_an_agent_does_not_guess_what_only_the_others_rows_show(tmp_path, keys, message):
    (tmp_path / "own").write_text("0 1:1\n1 2:1\n")
    with pytest.raises(InputError, match=message):
        table = ProblemTable(**keys)
        build_objective(table, own_rows(table, tmp_path / "own"), agents=2, rows=4, seed=0)
