"""The central solver finds the same optimum whatever the data's units."""

import numpy as np
import pytest
from scipy import sparse

RNG = np.random.default_rng(7)
X = RNG.normal(size=(200, 4))
Y = X @ [1, -2, 0.5, 3] + 0.1 * RNG.normal(size=200)
BEST = np.linalg.lstsq(X, Y)[0]


def squares(x, features, labels):
    residuals = features @ x - labels
    return residuals @ residuals / (2 * len(labels)), residuals @ features / len(labels)


@pytest.mark.parametrize("kind", ["least-squares", squares], ids=["built in", "own"])
@pytest.mark.parametrize("labels", [1e-12, 1, 1e12])
@pytest.mark.parametrize("columns", [1e-9, 1e12, [1e7, 1e10, 1, 1e-5]], ids=str)
def test_least_squares(build, kind, columns, labels):
    own = {} if isinstance(kind, str) else {"convex": True}
    found = build(kind=kind, data=(X * columns, Y * labels), l2=0, **own).optimum()
    assert found * columns / labels == pytest.approx(BEST, rel=1e-9)


@pytest.mark.parametrize("columns", [1e-9, 1e12, [1e7, 1e10, 1, 1e-5]], ids=str)
def test_logistic_regression(build, columns):
    signs = np.sign(Y + 3 * np.random.default_rng(0).logistic(size=200))
    plain, scaled = (build(data=(rows, signs), l2=0).optimum() for rows in (X, X * columns))
    assert scaled * columns == pytest.approx(plain, rel=1e-9)


def test_columns_that_are_nearly_parallel(build):
    """Taking out the offsets by hand gives a well-conditioned problem with the same minimum."""
    rows = np.c_[X[:, :2] + [1e7, 1e10], X[:, 2:], np.ones(200)]
    centred = rows - [1e7, 1e10, 0, 0, 0]
    found = build(kind="least-squares", data=(rows, Y), l2=0).optimum()
    assert found[:4] == pytest.approx(np.linalg.lstsq(centred, Y)[0][:4], rel=1e-4)


def test_wide_sparse_columns_of_many_sizes(build):
    rng = np.random.default_rng(1)
    rows = sparse.random_array((3000, 450), density=0.02, format="csr", random_state=1)
    labels, units = rng.normal(size=3000), 10.0 ** rng.uniform(-4, 6, 450)
    found = build(kind="least-squares", data=((rows * units).tocsr(), labels), l2=0).optimum()
    assert found * units == pytest.approx(np.linalg.lstsq(rows.toarray(), labels)[0], abs=1e-8)


def test_an_optimum_at_zero(build):
    residuals = Y - X @ BEST
    found = build(kind="least-squares", data=(X, 1e9 * residuals), l2=0).optimum()
    assert np.abs(found).max() < 1e-12 * 1e9
