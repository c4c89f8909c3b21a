"""A sweep's worker parses a data file once, and no run can tell."""

import pytest

from netemu.data import last_read
from netemu.data.dataset import Reading
from netemu.data.last_read import keeping_last_read, load_again
from netemu.data.load import load


@pytest.fixture
def reads(monkeypatch):
    calls = []
    monkeypatch.setattr(last_read, "load", lambda *given: calls.append(given) or load(*given))
    return calls


@pytest.fixture
def file(tmp_path):
    path = tmp_path / "rows.csv"
    path.write_text("a,b,y\n1,2,0\n3,4,1\n")
    return path


def rows(file, **how):
    return load_again(str(file), Reading(**how), (), None).features


def test_a_run_that_changes_its_rows_changes_no_other_runs(file, reads):
    with keeping_last_read():
        rows(file)[:] = 0
        assert rows(file).tolist() == [[1, 2], [3, 4]]
    assert len(reads) == 1


def test_a_file_is_read_again_once_it_or_its_settings_differ(file):
    with keeping_last_read():
        rows(file)
        file.write_text("a,b,y\n10,2,0\n3,4,1\n")
        assert rows(file).tolist() == [[10, 2], [3, 4]]
        assert rows(file, label="a").tolist() == [[2, 0], [4, 1]]


def test_a_lone_run_keeps_nothing(file, reads):
    rows(file)
    rows(file)
    assert len(reads) == 2
