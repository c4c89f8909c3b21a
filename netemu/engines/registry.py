"""The engines by name. Each is imported only when it is asked for."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from netemu.engines.interface import Engine


def make_engine(name: str) -> "Engine":
    engine: Engine = getattr(import_module(f"netemu.engines.{name}"), name.capitalize())()
    return engine
