"""Each assertion passes on what is right, and fails on what is wrong."""

import subprocess
import sys

import pytest

from netemu import InputError
from netemu.testing import assert_conserves_tracker, assert_reaches_optimum, assert_same_bits, run
from tests.testing.broken import averaged_tracker

USERS_TEST = """
import sys

def test_nothing_is_loaded():
    ours = {name for name in sys.modules if name.startswith(("netemu", "numpy"))}
    assert ours == {"netemu", "netemu.pytest_plugin"}

def test_the_fixture(emulate, tmp_path):
    assert emulate(loss=0.2, iterations=400).summary["verdict"] == "converged"
    assert (tmp_path / "run-1" / "summary.json").exists()
"""


def test_another_project_gets_the_fixture_and_imports_nothing_until_it_uses_it(tmp_path):
    (tmp_path / "test_theirs.py").write_text(USERS_TEST)
    done = subprocess.run([sys.executable, "-m", "pytest"], cwd=tmp_path, capture_output=True)
    assert b"2 passed" in done.stdout, done.stdout.decode()


def test_the_defaults_give_way_to_settings_and_files(tmp_path):
    usual = run(iterations=5).summary
    assert (usual["engine"], usual["agents"]) == ("sim", 5)
    assert usual["problem"].startswith("least-squares")
    assert run(iterations=5, protocol="pull-sum").summary["problem"].startswith("average")
    (tmp_path / "s.toml").write_text('[topology]\ngraph = "ring:3"\n[problem]\nkind = "logistic"')
    own = run(tmp_path / "s.toml", iterations=5).summary
    assert (own["agents"], own["problem"][:8]) == (3, "logistic")


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ({"protocol": "dgd", "step": 0.1}, "distance is"),
        ({"step": 50}, "the run diverged"),
        ({"problem": "mlp", "step": 0.01, "iterations": 5}, "grad_norm is"),
        ({"faults": [{"kind": "crash", "nodes": [0, 1, 2, 3, 4]}]}, "no agent survived"),
    ],
)
def test_reaches_optimum_says_why_not(settings, complaint):
    with pytest.raises(AssertionError, match=complaint):
        assert_reaches_optimum(run(**{"iterations": 300} | settings))


def test_reaches_optimum_takes_a_known_answer():
    result = run(iterations=400)
    assert_reaches_optimum(result, optimum=result.x[0])
    with pytest.raises(AssertionError, match=r"distance is 1\.7e-06"):
        assert_reaches_optimum(result, optimum=result.x[0] + 1e-6)


def test_same_bits():
    first = run(iterations=20, step=0.1)
    assert_same_bits(first, run(iterations=20, step=0.1))
    with pytest.raises(AssertionError, match="final x differs"):
        assert_same_bits(first, run(iterations=20, step=0.1, loss=0.1))
    with pytest.raises(AssertionError, match="metric_rows differ"):
        assert_same_bits(first, run(iterations=20, step=0.1, latency="1ms"))


def test_an_averaged_tracker_is_conserved_only_without_loss():
    assert_conserves_tracker(protocol=averaged_tracker, iterations=400)
    with pytest.raises(AssertionError, match="does not conserve its tracker"):
        assert_conserves_tracker(protocol=averaged_tracker, iterations=400, loss=0.02)


def test_a_protocol_without_gradients_has_no_tracker():
    with pytest.raises(InputError, match="no tracker"):
        assert_conserves_tracker(protocol="pull-sum")
