"""The scenarios in scenarios/faults do what their comments say."""

from pathlib import Path

import pytest

from netemu.testing import assert_reaches_optimum, run

FOLDER = Path(__file__).parents[2] / "scenarios" / "faults"


@pytest.mark.parametrize(
    ("name", "missing", "parts"), [("bad-links", [], 0), ("crash", ["5"], 0), ("split", [], 2)]
)
@pytest.mark.slow
def test_an_example_converges(name, missing, parts):
    result = run(FOLDER / f"{name}.toml")
    assert_reaches_optimum(result, 1e-6)
    assert (result.summary["missing"], len(result.summary["parts"])) == (missing, parts)
    assert not result.summary["notes"]
