"""Cells that differ only in their step run abreast, and each is to the bit its own run."""

import numpy as np
import pytest

import netemu
from netemu.arrays.abreast import most_abreast, run_abreast
from netemu.arrays.engine import AbreastEngine
from netemu.arrays.node import AbreastNode
from netemu.driver.network_sample import NetworkSample
from netemu.prepare import make_plan
from netemu.protocols import PROTOCOLS
from netemu.runner import execute
from netemu.scenario.load import load_scenario
from netemu.sweeps.cells import make_cells
from netemu.sweeps.design import make_design
from netemu.sweeps.queue import Queue

STEPS = [0.01, 0.05, 0.02]
LATE = {"latency": "5ms", "jitter": "4ms", "window": "3ms"}
TIMES = {"startup_seconds", "wall_seconds", "iterations_per_second"}
# frsd takes the `max` of its steps, which fails on an array, so its cells run one by one.
ABREAST = [n for n, p in PROTOCOLS.items() if p.stacks and not p.averages and n != "frsd"]


def scenario(step, settings):
    usual = {"engine": "arrays", "topology": "cycle:5", "iterations": 12}
    return load_scenario(None, usual | settings | {"step": step})


def assert_same_bits(ours, alone):
    np.testing.assert_array_equal(ours.x, alone.x)
    for table in ("metrics", "links", "agents", "events"):
        assert getattr(ours, table).equals(getattr(alone, table)), table
    for key in alone.summary.keys() - TIMES:
        assert ours.summary[key] == alone.summary[key], key


def check_series(settings, steps=STEPS):
    """The steps that were run abreast. Every run has been compared with one that was made alone."""
    engine = AbreastEngine()
    for place, step in enumerate(steps):
        engine.expect(0, steps[place + 1 :])
        ours = execute(scenario(step, settings), engine=engine)
        assert_same_bits(ours, execute(scenario(step, settings)))
    plan = make_plan(scenario(steps[0], settings))
    return list(run_abreast(plan, steps[: most_abreast(plan)], lambda: False))


@pytest.mark.parametrize("protocol", ABREAST)
def test_every_protocol(protocol):
    assert check_series({"protocol": protocol}, STEPS[:2]) == STEPS[:2]


@pytest.mark.slow
@pytest.mark.parametrize(
    "settings",
    [
        {"batch": 7, "problem.noise": 0.1, "protocol.schedule": "cosine"},
        {"problem": "least-squares", "problem.dimension": 1, "latency": "3ms", "jitter": "2ms"},
        {"protocol": "nids", "problem.l1": 0.02, "target": 1.0},
        {"topology": "exponential:200", "problem.rows": 4},
        {"topology": "cycle:12", "split": "dirichlet:0.05"},
    ],
    ids=["noise", "one number", "prox", "sparse products", "uneven rows"],
)
def test_other_settings(settings):
    assert check_series(settings) == STEPS


@pytest.mark.parametrize(
    "links",
    [
        {"loss": 0.3, "burst": 3},
        {"loss": 0.2, "recovery": "none", **LATE},
        {"loss": 0.2, "protocol": "push-diging", **LATE},
    ],
    ids=["bursts", "no recovery", "late"],
)
def test_lost_and_late_messages(links):
    assert check_series(links | {"iterations": 40}, STEPS[:2]) == STEPS[:2]


@pytest.mark.slow
def test_runs_whose_sums_come_to_need_low_words_are_made_alone():
    settings = {"protocol": "push-diging", "topology": "ring:3", "loss": 0.1, "iterations": 800}
    assert check_series(settings, [0.5, 0.01]) == []


@pytest.mark.parametrize(
    "settings", [{"protocol": "frsd"}, {"loss": 0.2, "dimension": 300}], ids=str
)
def test_runs_that_cannot_be_abreast_are_made_alone(settings):
    assert check_series(settings, STEPS[:2]) == []


@pytest.mark.filterwarnings("ignore:the run diverged")
def test_a_step_that_blows_up_costs_the_others_nothing():
    settings = {"problem": "least-squares", "iterations": 60}
    assert check_series(settings, [0.01, 1e4, 0.02]) == [0.01, 0.02]


@pytest.mark.filterwarnings("ignore:the run diverged")
def test_a_step_that_blows_up_in_its_rehearsal_does_not_set_the_others_times():
    check_series({"problem": "least-squares", "loss": 0.1}, [1e200, 0.01, 0.02])


def test_runs_abreast_keep_no_fates_but_the_last():
    plan = make_plan(scenario(STEPS[0], {"loss": 0.1}))
    reports = run_abreast(plan, STEPS, lambda: False)[STEPS[1]].reports
    *earlier, last = (report for report in reports if isinstance(report, NetworkSample))
    assert last.traffic
    assert {sample.traffic for sample in earlier} == {None}


@pytest.mark.filterwarnings("ignore:the run was interrupted")
def test_an_interrupted_run_keeps_what_it_had_measured_and_the_next_is_whole(monkeypatch):
    observers, engine = [], AbreastEngine()
    end_iteration = AbreastNode.end_iteration

    def interrupt_in_the_fifth(node):
        end_iteration(node)
        if node.iteration == 5:
            observers[0].interrupt()

    engine.expect(0, STEPS[1:])
    with monkeypatch.context() as patch:
        patch.setattr(AbreastNode, "end_iteration", interrupt_in_the_fifth)
        cut = execute(scenario(STEPS[0], {}), engine=engine, on_observer=observers.append)
    assert cut.summary["status"] == "interrupted"
    assert 5 <= cut.summary["iterations"] < 12
    alone = execute(scenario(STEPS[0], {"iterations": cut.summary["iterations"]}))
    np.testing.assert_array_equal(cut.x, alone.x)
    engine.expect(0, STEPS[2:])
    following = scenario(STEPS[1], {})
    assert_same_bits(execute(following, engine=engine), execute(following))


@pytest.mark.slow
def test_a_sweep_never_mixes_up_two_series():
    settings = {"topology": "cycle:5", "iterations": 12}
    sweep = netemu.sweep(vary={"step": STEPS[:2], "seed": [0, 1]}, jobs=1, **settings)
    assert len(sweep.cells) == 4
    for cell in sweep.cells:
        alone = netemu.run(engine="arrays", set=cell.settings, **settings)
        assert_same_bits(cell.result, alone)


def test_workers_share_a_series_and_take_over_what_is_left():
    options = dict.fromkeys(["best_of", "best_by", "panels", "measure"])
    cells = make_cells(make_design(None, {}, {"step": [1, 2, 3, 4, 5, 6]}, **options))
    queue = Queue(cells, workers=2)
    assert queue.take(0) == (cells[0], cells[1:3])
    taken = [queue.take(1) for _ in range(5)]
    assert taken[0] == (cells[3], cells[4:])
    assert [cell for cell, _ in taken[1:]] == [cells[4], cells[5], cells[2], cells[1]]
    assert not queue
