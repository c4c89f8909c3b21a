"""Runs that share a process share its BLAS, and may end in any order."""

import pytest
from threadpoolctl import threadpool_info

import netemu

ENDLESS = {"topology": "ring:2", "step": 0.1, "engine": "sim", "iterations": 10**8}


def blas_threads():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


def test_the_last_run_to_end_gives_the_threads_back(tmp_path):
    netemu.run(**ENDLESS | {"iterations": 1})  # which loads every BLAS
    usual = blas_threads()
    if usual == {1}:
        pytest.skip("BLAS has one thread in any case")
    with (
        netemu.start(out=tmp_path / "first", **ENDLESS) as first,
        netemu.start(out=tmp_path / "second", **ENDLESS),
    ):
        first.stop()
        assert blas_threads() == {1}
    assert blas_threads() == usual
