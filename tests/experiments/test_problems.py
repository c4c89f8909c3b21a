"""Seeds, starts, one's own optimum, operators, and f − f*."""

import numpy as np
import pytest

import netemu

QUICK = {"engine": "sim", "topology": "cycle:3", "protocol": "dsgt"}
CENTRES = np.array([[1.0, 2.0], [3.0, -2.0], [5.0, 3.0]])
# min over u and max over v of ½u² + 3uv − ½v² − b·(u, −v), whose value rises on the way from 0.
JACOBIAN = np.array([[1.0, 3.0], [-3.0, 1.0]])
PULLS = CENTRES * [1, 10]
SADDLE = np.linalg.solve(JACOBIAN, PULLS.mean(axis=0))


def bowl(x, agent):
    gap = x - CENTRES[agent]
    return gap @ gap / 2, gap


def field(x, agent):
    return JACOBIAN @ x - PULLS[agent]


def saddle(x, agent):
    (u, v), (a, b) = x, PULLS[agent]
    return u * u / 2 + 3 * u * v - v * v / 2 - a * u + b * v, field(x, agent)


def run(problem, **settings):
    return netemu.run(problem=problem, parameters=2, **QUICK | settings)


def test_the_graph_the_data_and_the_run_have_separate_seeds():
    def drawn(seed, graph, data):
        seeds = {"topology.seed": graph, "problem.seed": data}
        settings = {"topology": "random:6:0.4", "batch": 5, "step": 0.1, "iterations": 3}
        result = netemu.run(engine="sim", seed=seed, set=seeds, **settings)
        links = list(zip(result.links.sender, result.links.receiver, strict=True))
        return links, result.summary["optimum_objective"], result.x.tolist()

    def same(other):
        return [a == b for a, b in zip(usual, other, strict=True)]

    usual = drawn(1, None, None)
    assert same(drawn(1, 1, 1)) == [True, True, True]
    assert same(drawn(2, 1, 1)) == [True, True, False]
    assert same(drawn(1, 2, None)) == [False, True, False]
    assert same(drawn(1, None, 2)) == [True, False, False]


@pytest.mark.parametrize("start", [[7, 8], CENTRES + 1])
def test_an_array_is_where_the_agents_start_and_its_folder_repeats_the_run(start, tmp_path):
    result = run(bowl, start=start, optimum=[3, 1], step=0.1, iterations=5, out=tmp_path / "run")
    furthest = np.linalg.norm(np.atleast_2d(start) - [3, 1], axis=1).max()
    assert result.metrics.distance[0] == pytest.approx(furthest)
    again = netemu.run(tmp_path / "run/scenario.toml")
    assert again.metrics.equals(result.metrics)


def test_points_may_be_files_beside_the_scenario(tmp_path):
    np.save(tmp_path / "start.npy", [6, 5])
    np.save(tmp_path / "best.npy", [3, 1])
    (tmp_path / "run.toml").write_text('start = "start.npy"\n[problem]\noptimum = "best.npy"\n')
    result = run(bowl, scenario=tmp_path / "run.toml", step=0.1, iterations=1)
    assert result.metrics.distance[0] == pytest.approx(5)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"start": np.zeros((2, 2))}, "a row for each of 3 agents"),
        ({"start": [1, 2, 3]}, "3 parameters an agent, and this problem has 2"),
        ({"start": [1, np.nan]}, "NaN"),
        ({"start": [[1], [1, 2]]}, "not an array of numbers"),
        ({"optimum": [1, 2, 3]}, "x has 2 numbers"),
        ({"optimum": ["a", "b"]}, "not an array of numbers"),
        ({"optimum": "absent.npy"}, "cannot read"),
        ({"optimum": __file__}, "from numpy.save"),
    ],
)
def test_a_point_that_does_not_fit_is_refused(settings, cause):
    with pytest.raises(netemu.InputError, match=cause):
        run(bowl, **settings)


def test_ones_own_optimum_gives_distances_and_f_minus_its_least():
    result = run(bowl, optimum=CENTRES.mean(axis=0), step=0.1, iterations=200)
    assert (result.summary["verdict"], result.summary["notes"]) == ("converged", [])
    curve = result.metrics
    np.testing.assert_allclose(curve.suboptimality, curve.mean_distance**2 / 2, atol=1e-14)
    assert run(bowl, step=0.1, iterations=2).summary["suboptimality"] is None


def test_an_optimum_that_is_not_stationary_is_noted():
    (note,) = run(bowl, optimum=[3, 2], step=0.1, iterations=2).summary["notes"]
    assert "the gradient's norm is 1;" in note


@pytest.mark.parametrize(
    ("problem", "settings"),
    [(saddle, {}), (saddle, {"convex": True}), (field, {"operator": True, "optimum": SADDLE})],
)
def test_a_solved_saddle_point_has_converged(problem, settings):
    result = run(problem, step=0.05, iterations=600, **settings)
    np.testing.assert_allclose(result.x, [SADDLE] * 3, atol=1e-6)
    assert (result.summary["status"], result.summary["verdict"]) == ("finished", "converged")
    assert (result.summary["distance"] is not None) == bool(settings)
    assert result.summary["suboptimality"] is None
    np.testing.assert_allclose(result.metrics.objective, result.metrics.grad_norm**2 / 2)


def test_a_saddle_point_is_improving_on_the_way_and_diverged_when_it_spirals_out():
    assert run(saddle, step=0.02, iterations=100).summary["verdict"] == "improving"
    with pytest.warns(RuntimeWarning, match="diverged"):
        run(saddle, step=0.22, iterations=100)


@pytest.mark.parametrize(
    "loss",
    [
        lambda x, agent: (np.abs(x).sum(), np.sign(x)),
        lambda x, agent: (x @ x, x),  # only a constant factor is off
        lambda x, agent: (np.float32(x @ x + 1), 2 * x),
        lambda x, agent: (np.cos(1e4 * x).sum(), -1e4 * np.sin(1e4 * x)),
    ],
)
def test_a_gradient_is_not_taken_for_an_operator(loss):
    assert run(loss, step=1e-9, iterations=1).summary["notes"] == []


def clipped_cross_entropy(x, features, labels):
    chance = 1 / (1 + np.exp(-features @ x))
    right = np.clip(np.where(labels > 0, chance, 1 - chance), 1e-12, 1)
    return -np.log(right).mean(), features.T @ (chance - labels) / len(labels)


def test_a_gradient_is_not_taken_for_an_operator_where_unscaled_data_clips_its_value():
    data = np.random.default_rng(0).uniform(4000, 8000, (12, 2)), np.arange(12) % 2
    assert run(clipped_cross_entropy, data=data, step=1e-9, iterations=1).summary["notes"] == []


def test_the_automatic_step_solves_a_saddle_point():
    result = run(saddle, iterations=300)
    np.testing.assert_allclose(result.x, [SADDLE] * 3, atol=1e-6)
    assert result.summary["verdict"] == "converged"


def test_an_operator_converges_though_all_agents_share_one_of_its_equations():
    def game(x, agent):
        return JACOBIAN @ x - [agent, 0]

    assert run(game, operator=True, step=0.1, iterations=400).summary["verdict"] == "converged"
