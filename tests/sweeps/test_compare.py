"""Choosing and ranking, on made-up outcomes."""

import pytest

from netemu import InputError
from netemu.metrics.measures import NAMES
from netemu.sweeps.cells import Outcome, make_cells
from netemu.sweeps.design import make_design
from netemu.sweeps.result import Sweep


def ended(distance=1e-9, cost=None, status="finished", **measures):
    """`cost` is the iterations, seconds and bytes that a target of 1e-3 took."""
    iterations, seconds, volume = cost or [None] * 3
    target = {"value": 1e-3, "measure": "distance", "reached": bool(cost)}
    target |= {
        "held": distance is not None and distance <= 1e-3,
        "seconds": seconds,
        "bytes": volume,
    }
    target |= dict.fromkeys(["iterations", "exchanges", "gradients"], iterations)
    summary = dict.fromkeys(NAMES) | {"distance": distance, "target": target}
    return Outcome(status, None, summary | measures)


def compared(vary, outcomes, settings=None, **options):
    design = make_design(None, {"target": 1e-3} if settings is None else settings, vary, **options)
    cells = make_cells(design)
    for cell, outcome in zip(cells, outcomes, strict=True):
        cell.outcome = outcome
    return Sweep(design, cells, None, False)


def columns(sweep, *names):
    return [tuple(row[name] for name in names) for row in sweep.summary["table"]]


def test_seeds_make_one_row_with_their_median_and_range():
    sweep = compared({"seed": range(3)}, [ended(1.0), ended(9.0), ended(2.0)])
    assert columns(sweep, "seeds", "distance", "distance_min", "distance_max") == [(3, 2, 1, 9)]
    assert "2 [1, 9]" in repr(sweep)


def test_each_cost_has_its_own_ranking_and_a_miss_has_none():
    outcomes = [ended(0.5), ended(cost=(200, 1.0, 50)), ended(cost=(100, 2.0, 50))]
    sweep = compared({"protocol": ["dgd", "dsgt", "frost"]}, outcomes)
    assert columns(sweep, "protocol.name", "rank_iterations", "rank_seconds", "rank_bytes") == [
        ("frost", 1, 2, 1),
        ("dsgt", 2, 1, 1),
        ("dgd", None, None, None),
    ]


def test_a_row_is_ranked_only_if_every_seed_reached_the_target():
    sweep = compared({"seed": [0, 1]}, [ended(cost=(10, 1, 1)), ended(0.5)])
    assert columns(sweep, "reached", "target_iterations", "rank_iterations") == [(1, None, None)]
    assert "1 of 2 seeds" in repr(sweep)


def test_protocols_are_ranked_under_the_same_conditions():
    outcomes = [ended(cost=(k, k, k)) for k in (10, 400, 20, 300)]
    sweep = compared({"protocol": ["dsgt", "frost"], "loss": [0, 0.5]}, outcomes)
    assert columns(sweep, "links.loss", "protocol.name", "rank_iterations") == [
        (0, "dsgt", 1),
        (0, "frost", 2),
        (0.5, "frost", 1),
        (0.5, "dsgt", 2),
    ]


def test_the_best_step_is_the_quickest_at_which_no_seed_diverges():
    slow, quick, quickest = (ended(cost=(k, k, k)) for k in (300, 200, 100))
    outcomes = [slow, slow, quick, quick, quickest, ended(status="diverged")]
    sweep = compared({"step": [1, 2, 3], "seed": [0, 1]}, outcomes, best_of="step")
    assert columns(sweep, "protocol.step", "best_at_edge") == [(2, None)]


def test_a_step_that_only_touches_the_target_loses_to_one_that_stays():
    outcomes = [ended(cost=(300, 1, 1)), ended(0.5, cost=(100, 1, 1))]
    assert columns(compared({"step": [1, 2]}, outcomes, best_of="step"), "protocol.step") == [(1,)]
    assert "ended outside it" in repr(compared({"step": [1, 2]}, outcomes))


def test_with_no_target_the_best_has_the_highest_accuracy_and_an_edge_is_marked():
    outcomes = [ended(None, target=None, test_accuracy=share) for share in (0.5, 0.9)]
    sweep = compared({"step": [1, 2]}, outcomes, {}, best_of="step")
    assert columns(sweep, "protocol.step", "test_accuracy", "best_at_edge") == [
        (2, 0.9, "protocol.step")
    ]
    assert "2*" in repr(sweep)


def test_a_sweep_fails_only_if_a_cell_failed_or_none_finished():
    def status(*statuses):
        return compared({"seed": [0, 1]}, [ended(status=s) for s in statuses]).status

    assert status("finished", "diverged") == status("refused", "finished") == "finished"
    assert status("finished", "failed") == status("diverged", "refused") == "failed"


@pytest.mark.parametrize(("cost", "step"), [(None, 1), ("gradients", 1), ("time", 2), ("bytes", 3)])
def test_best_by_chooses_the_row_that_spends_least_of_it(cost, step):
    outcomes = [ended(cost=spent) for spent in [(10, 5.0, 900), (20, 1.0, 500), (30, 3.0, 100)]]
    sweep = compared({"step": [1, 2, 3]}, outcomes, best_of="step", best_by=cost)
    assert columns(sweep, "protocol.step") == [(step,)]
    assert (sweep.summary["format"], sweep.summary["best_by"]) == (2, cost or "iterations")


def test_best_by_orders_the_table():
    outcomes = [ended(cost=(10, 1.0, 900)), ended(cost=(20, 2.0, 100))]
    sweep = compared({"protocol": ["dsgt", "frost"]}, outcomes, best_by="bytes")
    assert columns(sweep, "protocol.name", "rank_gradients") == [("frost", 2), ("dsgt", 1)]


def test_the_caller_beats_the_files_best_by():
    file = {"sweep": {"best_by": "time", "seed": [0, 1]}}
    assert make_design(file, {}, {}).cost.name == "time"
    assert make_design(file, {}, {}, best_by="bytes").cost.name == "bytes"


@pytest.mark.parametrize(
    ("best_by", "cause"),
    [("byte", "did you mean bytes"), (["bytes"], "cannot be"), ("bytes", "there is none")],
)
def test_best_by_needs_a_known_cost_and_a_target(best_by, cause):
    with pytest.raises(InputError, match=cause):
        compared({"step": [1, 2]}, [], {}, best_by=best_by)


def test_discovery_has_its_own_columns_and_decides_no_rank():
    quiet = ended(cost=(10, 0.301, 1010), discovery={"seconds": 0.001, "bytes": 10})
    flooding = ended(cost=(10, 1.0, 6000), discovery={"seconds": 0.7, "bytes": 5000})
    sweep = compared({"protocol": ["dsgt", "frost"]}, [quiet, flooding])
    assert columns(sweep, "rank_seconds", "rank_bytes", "target_bytes", "discovery_bytes") == [
        (1, 1, 1000, 10),
        (1, 1, 1000, 5000),
    ]
    assert "700 ms, 5.0 kB" in repr(sweep)
