import copy
import pickle
import sys
from pathlib import Path

import cloudpickle
import numpy as np
import pytest
from sklearn.datasets import load_digits

import netemu
from netemu.errors import InputError

torch = pytest.importorskip("torch")
nn = torch.nn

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
    x = f.x0
    for _ in range(500):
        x = x - 0.05 * there(x)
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


LABELS = np.arange(60) % 3
IMAGES, DIGITS = load_digits(return_X_y=True)
TRAIN, TEST = (IMAGES[:1400], DIGITS[:1400]), (IMAGES[1400:], DIGITS[1400:])


def normed():
    return nn.Sequential(nn.Linear(5, 4), nn.BatchNorm1d(4), nn.Tanh(), nn.Linear(4, 3))


def regularised():
    return nn.Sequential(
        nn.Linear(64, 32), nn.BatchNorm1d(32), nn.ReLU(), nn.Dropout(0.2), nn.Linear(32, 10)
    )


def torchs_gradient(module, features=X, labels=LABELS):
    module = copy.deepcopy(module)
    outputs = module(torch.tensor(features).float())
    nn.functional.cross_entropy(outputs, torch.tensor(labels)).backward()
    return torch.cat([p.grad.ravel() for p in module.parameters() if p.requires_grad]).numpy()


def torchs_accuracy(module, features, labels):
    return (module(torch.tensor(features).float()).argmax(1).numpy() == labels).mean()


def sampled(problem, seed=0):
    f = problem.objectives[0]
    return f.sampler(np.random.default_rng(seed))(f.x0)


@pytest.mark.parametrize("mode", ["train", "eval"])
def test_batch_norm_trains_on_the_statistics_of_its_batch(build, mode):
    module = normed().train(mode == "train")
    gradient = sampled(build(1, kind=module, data=(X, LABELS)))
    assert module.training == (mode == "train")
    assert gradient == pytest.approx(torchs_gradient(module.train()), abs=1e-6)
    assert gradient != pytest.approx(torchs_gradient(module.eval()), abs=1e-3)


@pytest.mark.parametrize("batch", ["full", 1, 8])
def test_dropout_draws_afresh_from_the_agents_stream(build, batch):
    # With equal rows, only dropout can make two gradients differ.
    module = nn.Sequential(nn.Dropout(), nn.Linear(50, 1))
    problem = build(1, kind=module, data=(np.ones((60, 50)), np.ones(60)), batch=batch)
    f = problem.objectives[0]
    sample = f.sampler(np.random.default_rng(0))
    assert f.stochastic
    assert np.array_equal(sample(f.x0), sampled(problem))
    assert not np.allclose(sample(f.x0), sampled(problem))
    assert not np.allclose(sampled(problem, seed=1), sampled(problem))


class KeepsItsNormFrozen(nn.Sequential):
    def train(self, mode=True):
        super().train(mode)
        self[1].eval()
        return self


@pytest.mark.parametrize("by_override", [False, True])
def test_layers_that_were_frozen_on_purpose_stay_frozen(build, by_override):
    module = KeepsItsNormFrozen(*normed()) if by_override else normed()
    module[0].requires_grad_(False)
    module[1].running_mean += 0.5
    if not by_override:
        module[1].eval()
    problem = build(1, kind=module, data=(X, LABELS))
    expected = torchs_gradient(module.eval())
    assert sampled(problem) == pytest.approx(expected, abs=1e-6)
    assert problem.evaluate(problem.whole.x0[None])[1][0] == pytest.approx(expected, abs=1e-6)


def test_measuring_uses_statistics_that_fit_x_whatever_ran_before(build):
    module = normed()
    problem = build(kind=module, data=(X, LABELS))
    x = 3 * problem.whole.x0
    sampled(problem)
    problem.evaluate(-x[None])
    nn.utils.vector_to_parameters(torch.tensor(x).float(), module.parameters())
    torch.optim.swa_utils.update_bn([torch.tensor(X).float()], module)
    expected = torchs_gradient(module.eval())
    assert problem.evaluate(x[None])[1][0] == pytest.approx(expected, abs=1e-5)


def test_other_state_is_fitted_to_x_too(build):
    def spectral():
        return nn.utils.parametrizations.spectral_norm(nn.Linear(5, 3))

    loss = build(kind=spectral, data=(X, LABELS)).whole.loss
    weight = loss.module_at(np.random.default_rng(0).normal(size=18)).weight
    assert torch.linalg.matrix_norm(weight, 2).item() == pytest.approx(1, abs=1e-3)


def test_an_agents_objective_holds_no_other_agents_rows(build):
    problem = build(kind=normed, data=(X, LABELS), test=(X[:9] + 1, LABELS[:9]))
    problem.accuracy(problem.whole.x0)
    carried = cloudpickle.dumps(problem.objectives[0])
    held = [k for k, row in enumerate(X.astype(np.float32)) if row.tobytes() in carried]
    assert held == sorted(problem.parts[0])


def test_batch_norm_is_never_left_with_one_row(build):
    with pytest.raises(InputError, match=r"single row.*raise problem\.batch"):
        build(kind=normed, data=(X, LABELS), batch=1)
    with pytest.raises(InputError, match=r"single row.*agent 1 has only one"):
        build(2, kind=normed, data=[(X, LABELS), (X[:1], LABELS[:1])])
    one_past_a_block = np.resize(X, (1025, 5)), np.resize(LABELS, 1025)
    module = normed()
    gradient = sampled(build(1, kind=module, data=one_past_a_block))
    assert gradient == pytest.approx(torchs_gradient(module, *one_past_a_block), abs=2e-3)


def test_a_run_leaves_the_users_module_and_torchs_state_alone():
    module = regularised()
    weights, state = copy.deepcopy(module.state_dict()), torch.get_rng_state()
    threads = torch.get_num_threads()
    netemu.run(problem=module, data=TRAIN, topology="ring:2", engine="sim", step=0.1, iterations=3)
    assert torch.equal(state, torch.get_rng_state()) and torch.get_num_threads() == threads
    assert all(torch.equal(weights[name], now) for name, now in module.state_dict().items())


def test_dropout_and_batch_norm_give_the_same_bits_in_real_processes():
    settings = {"problem": regularised(), "data": TRAIN, "batch": 16, "step": 0.05}
    settings |= {"topology": "ring:3", "loss": 0.1, "iterations": 30}
    assert netemu.run(**settings).x.tobytes() == netemu.run(engine="sim", **settings).x.tobytes()


def test_a_run_is_as_accurate_as_plain_pytorch_and_gives_its_module_back(tmp_path):
    torch.manual_seed(0)
    module = regularised()
    settings = {"problem": module, "data": TRAIN, "test": TEST, "batch": 32, "step": 0.1}
    settings |= {"protocol": "dsgt", "topology": "cycle:3", "engine": "sim", "iterations": 200}
    result = netemu.run(**settings, out=tmp_path / "run")
    accuracy = result.summary["test_accuracy"]
    for name in ("data.npz", "test.npz", "objective.pickle"):
        (result.folder / name).unlink()
    assert torchs_accuracy(netemu.load(result.folder).module(), *TEST) == accuracy

    optimiser = torch.optim.SGD(module.parameters(), 0.1)
    images, digits = torch.tensor(TRAIN[0]).float(), torch.tensor(TRAIN[1])
    for rows in torch.randint(1400, (200, 3 * 32)):
        optimiser.zero_grad()
        nn.functional.cross_entropy(module(images[rows]), digits[rows]).backward()
        optimiser.step()
    assert accuracy == pytest.approx(torchs_accuracy(module.eval(), *TEST), abs=0.02)


def test_without_a_folder_a_result_gives_its_module_and_predicts():
    settings = {"data": TRAIN, "seed": 4, "engine": "sim", "step": 0.01, "iterations": 3}
    result = netemu.run(problem=regularised, test=TEST, **settings)
    accuracy = result.summary["test_accuracy"]
    assert torchs_accuracy(result.module(), *TEST) == accuracy
    assert (pickle.loads(pickle.dumps(result)).predict(TEST[0]) == TEST[1]).mean() == accuracy
    with pytest.raises(InputError, match=r"x has shape \(3,\)"):
        result.module(np.zeros(3))
    with pytest.raises(InputError, match="trained no PyTorch module"):
        netemu.run(problem="mlp", **settings).module()


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_scripted_module_trains_and_is_measured_like_its_source(build):
    module = normed()
    plain, scripted = (
        build(1, kind=kind, data=(X[:30], LABELS[:30]))
        for kind in (module, torch.jit.script(module))
    )
    assert sampled(scripted) == pytest.approx(sampled(plain), abs=1e-6)
    x = 3 * plain.whole.x0[None]
    assert scripted.evaluate(x)[0] == pytest.approx(plain.evaluate(x)[0], rel=0.01)


def test_a_module_with_nothing_to_train_is_refused(build):
    with pytest.raises(InputError, match="nothing to train"):
        build(kind=nn.Linear(5, 3).requires_grad_(False), data=(X, LABELS))


@pytest.mark.skipif(sys.version_info[:2] != (3, 11), reason="the pickles are Python 3.11's")
@pytest.mark.parametrize("run", ["torch-function", "torch-module"])
def test_a_run_of_the_release_repeats_and_gives_its_module(run):
    before = netemu.load(Path(__file__).parents[1] / "released" / "folders" / run)
    assert netemu.run(before.folder / "scenario.toml").x == pytest.approx(before.x, abs=1e-6)
    x = nn.utils.parameters_to_vector(before.module().parameters())
    assert x.detach().numpy() == pytest.approx(before.x.mean(axis=0), abs=1e-6)


@pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::DeprecationWarning")
@pytest.mark.parametrize(
    "wrap",
    [
        nn.utils.parametrizations.weight_norm,
        nn.utils.parametrizations.spectral_norm,
        nn.utils.weight_norm,
        torch.jit.script,
    ],
)
def test_a_module_that_torch_will_not_pickle_runs_on_processes_and_is_stored(wrap, tmp_path):
    module = nn.Sequential(wrap(nn.Linear(5, 4)), nn.Tanh(), nn.Linear(4, 3))
    settings = {"problem": module, "data": (X, np.arange(60) % 3), "topology": "ring:2"}
    result = netemu.run(**settings, step=0.1, iterations=5, out=tmp_path / "run")
    again = netemu.run(tmp_path / "run/scenario.toml", engine="sim")
    assert result.summary["status"] == "finished"
    assert result.x.tobytes() == again.x.tobytes()
