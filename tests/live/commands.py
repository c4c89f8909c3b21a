"""`netemu inject` and `netemu heal` in this process, which saves starting Python for each."""

from typer.testing import CliRunner

from netemu.cli.app import app


def command(*words):
    """What it prints. A refusal is raised."""
    result = CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout
