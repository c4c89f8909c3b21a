"""Paths as people write them."""

import os
from pathlib import Path


def user_path(path: str | os.PathLike[str]) -> Path:
    """As in a shell, a leading ~ is a home folder if it names one, and else part of the name."""
    return Path(os.path.expanduser(path))  # noqa: PTH111 (Path.expanduser raises on "~$a.csv")
