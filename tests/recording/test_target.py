"""The cost of a target, what counts as meeting one, and stopping there."""

import tomllib

import numpy as np
import pytest

import netemu

RING = {"engine": "sim", "topology": "ring:4", "step": 0.3, "l2": 0.1}
CENTRES = np.array([[0.0, 4.0], [2.0, -1.0], [7.0, 0.0]])


def bowl(x, agent):
    return (x - CENTRES[agent]) @ (x - CENTRES[agent]) / 2, x - CENTRES[agent]


def bowls(*, convex, **settings):
    """On a complete graph, `descent` is gradient descent on the agents' mean."""
    problem = {"kind": bowl, "parameters": 2, "convex": convex}
    usual = {"engine": "sim", "topology": "complete:3", "protocol": descent, "step": 0.02}
    return netemu.run(problem=problem, **usual | settings)


@netemu.protocol(tolerates_loss=True)
async def descent(node):
    x = node.x0
    while True:
        x = await node.average(x - node.step(0) * node.gradient(x))
        yield x


@netemu.protocol(tolerates_loss=True)
async def deaf(node):
    """It sends, and makes no use of what it hears."""
    x = node.x0
    while True:
        await node.average(x)
        x = x - node.step(0) * node.gradient(x)
        yield x


@netemu.protocol(tolerates_loss=True)
async def silent(node):
    """Its first exchange would come after any of these runs has ended."""
    x = node.x0
    while True:
        for _ in range(500):
            x = x - node.step(0) * node.gradient(x)
            yield x
        x = await node.average(x)


@netemu.protocol(tolerates_loss=True)
async def breaks_later(node):
    x = node.x0
    for _ in range(120):
        x = await node.average(x - node.step(0) * node.gradient(x))
        yield x
    raise ValueError("too late to matter")


def blobs(seed, rows):
    rng = np.random.default_rng(seed)
    labels = rng.integers(3, size=rows)
    return rng.normal(size=(rows, 6)) + 3 * np.eye(6)[labels], labels


def classify(**settings):
    usual = {"engine": "sim", "topology": "ring:3", "problem": "mlp", "hidden": [8], "step": 0.05}
    rows = {"data": blobs(0, 300), "test": blobs(1, 200), "iterations": 200, "target": "85%"}
    return netemu.run(**usual | rows | settings)


@pytest.mark.parametrize("convex", [True, False])
@pytest.mark.parametrize("needed", [3, 28, 290])
@pytest.mark.parametrize("length", [330, 10**8])
def test_the_cost_is_right_to_five_percent_at_any_length(convex, needed, length):
    # The distance and the gradient's norm both fall by 2% an iteration.
    target = np.linalg.norm(CENTRES.mean(axis=0)) * 0.98 ** (needed - 0.5)
    run = bowls(convex=convex, target=target, iterations=length, stop_at_target=length > 330)
    cost = run.summary["target"]
    assert cost["measure"] == ("distance" if convex else "grad_norm")
    assert needed <= cost["iterations"] == cost["gradients"] <= 1.05 * needed
    assert cost["held"]


@pytest.mark.parametrize("target", [1e-1, 1e-3])
def test_the_cost_is_as_right_on_lossy_links(target):
    lossy = RING | {"loss": 0.2, "latency": "3ms"}
    cost = netemu.run(**lossy, target=target, iterations=500).summary["target"]["iterations"]
    earlier = min(int(cost / 1.05), cost - 2)
    assert netemu.run(**lossy, iterations=earlier).summary["distance"] > target
    assert netemu.run(**lossy, iterations=cost + 1).summary["distance"] <= target


def test_a_good_mean_of_agents_that_disagree_meets_no_target():
    summary = bowls(convex=False, protocol=deaf, target=1e-3, iterations=600).summary
    assert summary["grad_norm"] < 1e-3
    assert not summary["target"]["reached"]


def test_a_target_that_is_lost_again_has_not_held():
    crash = {"kind": "crash", "nodes": [2], "at": "290ms"}
    target = bowls(convex=True, target=0.5, duration="300ms", faults=[crash]).summary["target"]
    assert (target["reached"], target["held"]) == (True, False)


def test_an_accuracy_is_a_target_and_is_saved_as_one(tmp_path):
    run = classify(protocol="dsgt", out=tmp_path, stop_at_target=True)
    target = run.summary["target"]
    assert (target["measure"], target["value"]) == ("test_accuracy", 0.85)
    assert run.summary["iterations"] == target["iterations"] < 200
    before = classify(protocol="dsgt", iterations=int(target["iterations"] / 1.05) - 1)
    assert before.summary["test_accuracy"] < 0.85 <= run.summary["test_accuracy"]
    assert tomllib.loads(run.scenario)["target"] == "85%"


@pytest.mark.parametrize(("rule", "split"), [(silent, "iid"), (deaf, "dirichlet:1")])
def test_agents_that_learn_alone_meet_no_accuracy(rule, split):
    summary = classify(protocol=rule, split=split).summary
    assert summary["test_accuracy"] > 0.85
    assert not summary["target"]["reached"]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"stop_at_target": True}, "needs a target"),
        ({"target": "90%"}, "no test rows"),
        (
            {
                "target": "90%",
                "problem": "least-squares",
                "data": blobs(0, 40),
                "test": blobs(1, 9),
            },
            "has none",
        ),
        *(({"target": bad}, "neither an error") for bad in ("101%", "0%", 0, "nan", "x", True)),
    ],
)
def test_refusals(settings, cause):
    with pytest.raises(netemu.InputError, match=cause):
        netemu.run(**RING | settings)


@pytest.mark.parametrize("convex", [True, False])
def test_a_stopped_run_is_the_run_of_that_length(convex):
    stopped = bowls(convex=convex, target=0.4, stop_at_target=True, trace=True)
    short = bowls(convex=convex, iterations=stopped.summary["target"]["iterations"], trace=True)
    assert stopped.summary["status"] == "finished"
    assert stopped.x.tobytes() == short.x.tobytes()
    assert stopped.metric_rows[-1] == short.metric_rows[-1]
    assert stopped.link_rows == short.link_rows
    assert stopped.agent_rows == short.agent_rows
    assert len(stopped.trace) == len(short.trace)


def test_a_failure_past_the_target_is_no_part_of_the_run():
    run = bowls(convex=False, protocol=breaks_later, target=0.34, stop_at_target=True)
    assert (run.summary["status"], run.summary["failure"]) == ("finished", None)


@pytest.mark.slow
@pytest.mark.parametrize(
    "network",
    [{}, {"loss": 0.2, "faults": [{"kind": "crash", "nodes": [1], "at": "150ms", "until": "9s"}]}],
)
def test_a_stopped_run_is_the_same_on_real_processes(network, tmp_path):
    settings = RING | network | {"target": 0.01, "stop_at_target": True, "trace": True}
    for engine in ("sim", "processes"):
        netemu.run(**settings | {"engine": engine}, iterations=10**6, out=tmp_path / engine)
    for name in ("metrics", "links", "agents", "events", "trace"):
        simulated, real = (tmp_path / engine / f"{name}.csv" for engine in ("sim", "processes"))
        assert simulated.read_text() == real.read_text()
    simulated, real = (netemu.load(tmp_path / engine) for engine in ("sim", "processes"))
    assert real.summary["status"] == "finished"
    assert real.x.tobytes() == simulated.x.tobytes()


@pytest.mark.parametrize("kind", ["crash", "partition"])
def test_a_fault_that_will_end_does_not_ease_the_target(kind):
    faults = [{"kind": kind, "nodes": [2], "at": "5ms", "until": "400ms"}]
    settings = {"convex": True, "step": 0.2, "target": 1e-3, "faults": faults}
    assert not bowls(**settings, iterations=300).summary["target"]["reached"]
    stopped = bowls(**settings, iterations=5000, stop_at_target=True)
    assert stopped.summary["target"]["seconds"] > 0.4
    assert np.linalg.norm(stopped.x - CENTRES.mean(axis=0), axis=1).max() <= 1e-3


def test_a_noisy_accuracy_costs_the_same_at_any_length():
    noisy = {"protocol": "dsgt", "batch": 2, "step": 0.3}
    noisy |= {"test": blobs(1, 20_000), "target": "96%"}
    costs = {
        classify(**noisy, iterations=length).summary["target"]["iterations"]
        for length in (150, 220, 600)
    }
    assert len(costs) == 1
    assert None not in costs
