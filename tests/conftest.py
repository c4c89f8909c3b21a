import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The folder of public data beside the checkout."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("needs the public data in ../shared/data")
    return folder


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """With NETEMU_NO_SKIPS set, a test that lacks its data or its tools fails."""
    report = yield
    if report.skipped and os.environ.get("NETEMU_NO_SKIPS"):
        report.outcome = "failed"
        report.longrepr = f"skipped, but NETEMU_NO_SKIPS is set: {report.longrepr}"
    return report
