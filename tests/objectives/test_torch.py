import pickle
from pathlib import Path

import cloudpickle
import numpy as np
import pytest
from sklearn.datasets import load_digits

import netemu
from netemu.errors import InputError

torch = pytest.importorskip("torch")

EXAMPLE = f"{Path(__file__).parents[2]}/nodes/torch_objective.py:network"
X = np.random.default_rng(6).normal(size=(60, 5))


def test_a_linear_module_is_least_squares(build):
    data, x = (X, X.sum(axis=1)), np.arange(6.0)[None]
    ours = build(kind="least-squares", data=data, intercept=True, l2=0).evaluate(x)
    theirs = build(kind=torch.nn.Linear(5, 1), data=data).evaluate(x)
    assert theirs[0] == pytest.approx(ours[0], rel=1e-5)
    assert theirs[1] == pytest.approx(ours[1], abs=1e-5)


def test_a_classifier_has_torchs_own_gradient_and_is_left_alone(build):
    module = torch.nn.Sequential(torch.nn.Linear(5, 3), torch.nn.Dropout())
    labels = np.arange(60) % 3
    problem = build(kind=module, data=(X, labels))
    values, gradients = problem.evaluate(problem.objectives[0].x0[None])
    assert module.training and module[0].weight.grad is None
    outputs = module.eval()(torch.tensor(X).float())
    loss = torch.nn.functional.cross_entropy(outputs, torch.tensor(labels))
    loss.backward()
    expected = torch.cat([p.grad.ravel() for p in module.parameters()]).numpy()
    assert values[0] == pytest.approx(loss.item(), rel=1e-5)
    assert gradients[0] == pytest.approx(expected, abs=1e-6)


def test_the_example_is_seeded_travels_and_learns(build):
    images, digits = load_digits(return_X_y=True)
    keys = {"data": (images[:1400], digits[:1400]), "test": (images[1400:], digits[1400:])}
    problem, again, other = (build(1, s, kind=EXAMPLE, batch=32, **keys) for s in (0, 0, 1))
    f = problem.objectives[0]
    assert np.array_equal(f.x0, again.whole.x0) and not np.array_equal(f.x0, other.whole.x0)
    assert "torch" in f.modules
    here = f.sampler(np.random.default_rng(0))
    there = pickle.loads(cloudpickle.dumps(f)).sampler(np.random.default_rng(0))
    assert np.array_equal(here(f.x0), there(f.x0))
    x, step = f.x0, 1 / problem.curvatures().stiff[0]
    for _ in range(500):
        x = x - step * there(x)
    assert problem.accuracy(x) > 0.85


@pytest.mark.parametrize(("shape", "message"), [((4, 3), "shapes"), ((5, 2), "2 outputs for 3")])
def test_a_module_that_does_not_fit_the_data_is_refused(build, shape, message):
    with pytest.raises(InputError, match=message):
        build(kind=torch.nn.Linear(*shape), data=(X, np.arange(60) % 3))


def test_the_example_trains_in_real_processes_to_the_same_bits_as_in_one():
    problem = {"kind": EXAMPLE, "data": "digits", "standardize": True, "batch": 32}
    settings = {"problem": problem, "topology": "ring:3", "loss": 0.1, "iterations": 200}
    real, simulated = netemu.run(**settings), netemu.run(engine="sim", **settings)
    assert real.summary["objective"] < real.metrics.objective[0] / 4
    assert real.x.tobytes() == simulated.x.tobytes()
