"""Workers change how soon the search answers, and never what."""

import os
import threading
import warnings
from contextlib import closing

import pytest

from netemu import InputError
from netemu.testing import ChaosFailure, assert_survives_chaos
from netemu.testing.pool import Pool
from tests.testing import broken

OFFSET = 0


def in_a_worker(launcher, number):
    if os.getpid() != launcher and number == 2:
        os._exit(1)
    return number, os.getpid() != launcher


def meets_a_warning(launcher, number):
    try:
        warnings.warn("old", stacklevel=1)
    except UserWarning:
        return "raised", os.getpid() != launcher
    return "passed", os.getpid() != launcher


@pytest.mark.slow
@pytest.mark.filterwarnings("error:old")
def test_workers_treat_a_warning_as_the_search_does():
    with closing(Pool(os.getpid(), 2)) as pool:
        assert list(pool.map(meets_a_warning, range(2))) == [("raised", True)] * 2


def shifted(number):
    return number + OFFSET


def call(function, number):
    return function(number)


@pytest.mark.slow
def test_answers_come_in_order_and_a_dead_workers_task_is_done_here():
    with closing(Pool(os.getpid(), jobs=2)) as pool:
        answers = list(pool.map(in_a_worker, range(6)))
    assert answers == [(number, number != 2) for number in range(6)]


@pytest.mark.slow
def test_a_worker_has_the_users_module_as_it_is_now(monkeypatch):
    monkeypatch.setitem(globals(), "OFFSET", 10)
    with closing(Pool(shifted, jobs=2)) as pool:
        assert list(pool.map(call, range(3))) == [10, 11, 12]


def test_what_cannot_be_pickled_runs_here():
    with closing(Pool(threading.Lock(), jobs=2)) as pool:
        assert list(pool.map(lambda lock, n: n + lock.locked(), range(3))) == [0, 1, 2]


@pytest.mark.slow
def test_any_number_of_jobs_finds_and_shrinks_the_same_failure(tmp_path):
    texts = []
    for jobs in (1, 2):
        out = tmp_path / str(jobs)
        with pytest.raises(ChaosFailure) as raised:
            assert_survives_chaos(
                broken.counts_on_five, topology="cycle:5", loss=0, jobs=jobs, out=out
            )
        texts.append(str(raised.value).replace(str(out), ""))
    assert texts[0] == texts[1]
    (fault,) = raised.value.case["faults"]
    assert "until" not in fault  # only that makes the five fewer


def test_the_search_shows_its_progress(capsys):
    assert_survives_chaos("push-sum", schedules=2, progress=True)
    assert "1 of 2 schedules" in capsys.readouterr().err
    assert_survives_chaos("push-sum", schedules=1)
    assert capsys.readouterr().err == ""


def test_jobs_is_a_count():
    with pytest.raises(InputError, match="from 1 up"):
        assert_survives_chaos("dsgt", jobs=0)
