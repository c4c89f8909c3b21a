"""What a run keeps, and its report shows, of links that come and go."""

import pandas as pd
import pytest

import netemu
from netemu.testing import run
from tests.faults.bench import fault
from tests.moving.networks import ferry

USUAL = {"protocol": "dsgt", "step": 0.1}


def test_uptime_follows_the_trace_and_the_faults_and_is_read_back(tmp_path):
    faults = [fault("cut", [[0, 1]], "100ms", "150ms"), fault("pause", [3], "300ms", "310ms")]
    network = ferry(team=2, stay=20, travel=80)
    result = run(**network, **USUAL, faults=faults, duration="400ms", out=tmp_path / "run")
    spans = result.uptime.set_index(["sender", "receiver"]).sort_index()

    def up(*link):
        rows = spans.loc[link]
        assert set(rows.up) == {0, 1}
        return rows[rows.up == 1][["start", "end"]].to_numpy().ravel()

    assert up("4", "2") == pytest.approx([0.1, 0.12, 0.3, 0.32])
    assert up("0", "1") == pytest.approx([0, 0.1, 0.15, 0.4])
    assert up("2", "3") == pytest.approx([0, 0.3, 0.31, 0.4])
    assert ("1", "0") not in spans.index
    pd.testing.assert_frame_equal(netemu.load(tmp_path / "run").uptime, result.uptime)


def test_a_run_whose_links_stay_up_has_no_such_file(tmp_path):
    assert run(loss=0.1, iterations=5, out=tmp_path / "run", **USUAL).uptime.empty
    assert not (tmp_path / "run/uptime.csv").exists()


@pytest.mark.slow
def test_thousands_of_changes_make_a_strip_a_picture_and_a_short_table(tmp_path):
    result = run(churn={"stay": "3ms", "away": "1ms"}, duration="1s", **USUAL)
    leaves = (result.events.event == "leave").sum()
    assert leaves > 1000
    (axes,) = result.plot(against="time").axes
    assert len(axes.lines) == 1
    assert [text.get_text() for text in axes.texts] == [f"{leaves:,} faults"]
    result.report(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text()
    assert "When each link was up" in page
    assert f"{leaves:,} leave" in page
    assert len(page) < 1_000_000
