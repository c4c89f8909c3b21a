import numpy as np
import pytest
from scipy import sparse
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

RNG = np.random.default_rng(4)
X = RNG.normal(size=(200, 6)) * [1, 1, 2, 3, 0.5, 0.2]
Y = np.where(X[:, 0] + RNG.logistic(size=200) > 0, 1.0, -1.0)
WIDE = sparse.random_array((200, 5000), density=0.004, format="csr", random_state=2)


@pytest.mark.parametrize(
    ("file", "minimum"),
    [
        ("data_banknote_authentication.txt", 0.1338627563),
        ("a9a", 0.3727237469),
        ("ijcnn1.bz2", 0.3965054497),
    ],
)
def test_the_published_minima(build, shared, file, minimum):
    problem = build(20, data=shared / "datasets" / file)
    values, gradients = problem.evaluate(problem.optimum()[None])
    assert values[0] == pytest.approx(minimum, abs=1e-9)
    assert np.linalg.norm(gradients) / 0.01 < 1e-12  # bounds the distance, by strong convexity


@pytest.mark.parametrize("features", [X, WIDE], ids=["dense", "sparse"])
def test_the_logistic_optimum_is_scikit_learns(build, features):
    oracle = LogisticRegression(C=0.5, fit_intercept=False, solver="newton-cg", tol=1e-13)
    problem = build(data=(features, Y), test=(features[:50], Y[:50]))
    assert problem.optimum() == pytest.approx(oracle.fit(features, Y).coef_[0], abs=1e-9)
    assert problem.accuracy(problem.optimum()) == oracle.score(features[:50], Y[:50])


@pytest.mark.parametrize(
    "features",
    [X, np.c_[X, 3 * X[:, 0] + X[:, 1], np.zeros(200)], RNG.normal(size=(200, 300)), WIDE],
    ids=["full rank", "dependent columns", "few rows", "sparse"],
)
def test_least_squares_without_l2_finds_the_shortest_minimiser(build, features):
    expected = np.linalg.lstsq(sparse.csr_array(features).toarray(), Y)[0]
    found = build(kind="least-squares", data=(features, Y), l2=0).optimum()
    assert found == pytest.approx(expected, abs=1e-10)


def test_units_of_columns_do_not_mislead_the_solver(build):
    units = np.array([1e9, 1, 1e-4, 1, 1, 1])
    plain, scaled = build(data=(X, Y), l2=0), build(data=(X * units, Y), l2=0)
    assert scaled.optimum() * units == pytest.approx(plain.optimum(), abs=1e-10)


@pytest.mark.parametrize(
    "features",
    [np.c_[X, Y], np.c_[X, (Y > 0) & (X[:, 1] > 1)], WIDE],
    ids=["separable", "partly separable", "sparse"],
)
def test_separable_data_without_l2_has_no_optimum(build, features):
    problem = build(data=(features, Y), l2=0)
    assert problem.optimum() is None


def test_the_optimum_of_some_agents_is_that_of_their_rows(build):
    rows = np.r_[0:50, 150:200]
    some = build(data=(X, Y), split="order").optimum([0, 3])
    assert some == pytest.approx(build(data=(X[rows], Y[rows])).optimum(), abs=1e-13)


def logistic(x, features, labels):
    margins = labels * (features @ x)
    return np.logaddexp(0, -margins).mean(), -(labels * expit(-margins)) @ features / len(labels)


@pytest.mark.parametrize("kind", ["logistic", logistic])
def test_curvatures_are_the_hessians_eigenvalues(build, kind):
    problem = build(kind=kind, convex=True, data=(X, Y), split="order", l2=0.01)

    def hessian(rows, x):
        p = expit(rows @ x)
        return rows.T * (p * (1 - p)) @ rows / len(rows) + 0.01 * np.eye(6)

    found = problem.curvatures()
    assert found.noise == 0
    for start, rows in zip(found.start, np.split(X, 4), strict=True):
        assert start == pytest.approx(np.linalg.eigvalsh(hessian(rows, np.zeros(6)))[-1], rel=1e-3)


def test_curvature_of_wide_data(build):
    found = build(kind="least-squares", data=(WIDE, Y), split="order").curvatures()
    own = WIDE[:50]
    top = np.linalg.eigvalsh((own @ own.T).toarray())[-1] / 50 + 0.01
    assert found.start[0] == pytest.approx(top, rel=1e-3)


def test_noise_is_the_variance_of_a_sampled_gradient(build):
    assert build(20, noise=0.5).curvatures().noise == pytest.approx(10 * 0.25, rel=0.1)
