"""DGD's bias is its step's, unless it is asked to mix with A."""

import numpy as np
import pytest

import netemu
from tests.quadratics import Quadratics

QUADRATICS = Quadratics(8)


def limit(step, iterations, **protocol):
    protocol |= {"name": "dgd", "step": step}
    usual = {"topology": "star:8", "problem": QUADRATICS.problem, "engine": "sim"}
    return netemu.run(protocol=protocol, iterations=iterations, **usual).x


def test_its_distance_falls_with_its_step():
    far, near = (np.abs(limit(s, int(8 / s)) - QUADRATICS.optimum).max() for s in (0.02, 0.004))
    assert near < far / 4


def test_with_a_it_finds_the_optimum_weighted_by_the_perron_vector():
    pi = np.array([8] + [2] * 7)[:, None]
    weighted = (pi * QUADRATICS.h * QUADRATICS.c).sum(0) / (pi * QUADRATICS.h).sum(0)
    assert np.abs(weighted - QUADRATICS.optimum).max() > 0.2
    assert np.abs(limit(0.004, 2000, matrix="A") - weighted).max() < 0.05


def test_an_unknown_matrix_is_refused():
    with pytest.raises(netemu.InputError, match=r"protocol\.matrix.*'W'"):
        limit(0.1, 1, matrix="B")
