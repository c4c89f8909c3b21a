"""The engines by name. Each is imported only when it is asked for."""

from pkgutil import resolve_name

from netemu.engines.interface import Engine
from netemu.host.system import require_posix

_ENGINES = {
    "arrays": "netemu.arrays.engine:ArraysEngine",
    "sim": "netemu.engines.sim:SimEngine",
    "processes": "netemu.engines.launchers.processes:ProcessesEngine",
    "compose": "netemu.engines.launchers.compose:ComposeEngine",
    "ray": "netemu.engines.launchers.ray:RayEngine",
}
IN_ONE_PROCESS = ("arrays", "sim")


def make_engine(name: str) -> Engine:
    """Raise InputError if this host lacks what the engine needs."""
    if name not in IN_ONE_PROCESS:
        require_posix(f"the {name} engine", "use --engine sim, or run it in WSL")
    engine: Engine = resolve_name(_ENGINES[name])()
    return engine
