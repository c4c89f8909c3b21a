"""Agents that come and go."""

import pandas as pd
import pytest

import netemu
from netemu import InputError
from netemu.testing import assert_reaches_optimum, run

USUAL = {"topology": "complete:4", "protocol": "dsgt", "step": 0.1}
AT_RANDOM = {"stay": "60ms", "away": "20ms"}
ROWS = [(0.05, 1, 0), (0.08, 1, 1), (0.02, 2, 1), (0.1, 3, 0)]
TABLE = pd.DataFrame(ROWS, columns=["time", "node", "up"])


def comings(result):
    events = result.events[result.events.event != "epoch"]
    return list(events[["time", "event", "agents"]].itertuples(index=False, name=None))


def test_a_table_says_who_is_away_and_the_last_row_holds(tmp_path):
    TABLE.to_csv(tmp_path / "churn.csv", index=False)
    result = run(churn=tmp_path / "churn.csv", iterations=700, **USUAL)
    assert comings(result) == [
        (0, "leave", "2"),
        (0.02, "return", "2"),
        (0.05, "leave", "1"),
        (0.08, "return", "1"),
        (0.1, "leave", "3"),
    ]
    assert result.summary["missing"] == ["3"]
    assert_reaches_optimum(result, 1e-6)


def test_the_folder_of_a_data_frame_repeats_its_run(tmp_path):
    churn = {"table": TABLE, "state": "lost"}
    first = run(churn=churn, iterations=90, out=tmp_path / "run", **USUAL)
    assert (0.08, "join", "1") in comings(first)
    assert netemu.run(tmp_path / "run/scenario.toml").x.tobytes() == first.x.tobytes()


def test_under_random_churn_the_map_holds_still_and_all_reach_the_whole_optimum():
    result = run(churn=AT_RANDOM, duration="3s", **USUAL)
    leaves = result.events[result.events.event == "leave"]
    assert len(leaves) == pytest.approx(4 * 3 / 0.08, rel=0.2)
    assert result.agents.iterations.mean() == pytest.approx(0.75 * 3000, rel=0.1)
    assert (result.summary["missing"], result.summary["notes"]) == ([], [])
    assert_reaches_optimum(result, 1e-6)


def test_churn_that_loses_state_is_not_blamed_on_the_timeout():
    result = run(churn=AT_RANDOM | {"state": "lost"}, iterations=500, **USUAL)
    assert "lengthen the stays in agents.churn" in result.summary["advice"]


def test_a_longer_run_begins_with_the_same_absences():
    short, long = (comings(run(churn=AT_RANDOM, iterations=n, **USUAL)) for n in (100, 400))
    assert short == long[: len(short)] != []


@pytest.mark.parametrize(
    ("churn", "message"),
    [
        ({"stay": "1s"}, "both of stay and away"),
        (AT_RANDOM | {"nodes": [9]}, "has no agent '9'"),
        (TABLE.assign(node=7), "row 0: node '7' is no agent"),
        (TABLE.drop(columns="up"), "needs a column headed up"),
    ],
)
def test_bad_churn_is_refused(churn, message):
    with pytest.raises(InputError, match=message):
        run(churn=churn, **USUAL)


def test_time_spans_count_from_the_start_as_numbers_do():
    spans = TABLE.assign(time=pd.to_timedelta(TABLE.time, "s"))
    by_spans, by_numbers = (run(churn=table, iterations=110, **USUAL) for table in (spans, TABLE))
    assert comings(by_spans) == comings(by_numbers)
