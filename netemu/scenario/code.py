"""Users' own code, named as "file.py:function", or as the pickle that a run folder keeps."""

import importlib.util
import sys
from pathlib import Path

from netemu.errors import InputError, suggest
from netemu.paths import user_path
from netemu.scenario import stored

STORED_SUFFIX = ".pickle"  # a callable from Python, as a run folder stores it
_SUFFIXES = (".py", STORED_SUFFIX)


def is_code(spec: str) -> bool:
    """Whether a protocol's or a problem's name is that of a file, and not of a built-in."""
    file, _, _ = spec.rpartition(":")
    return spec.endswith(_SUFFIXES) or file.endswith(".py")


def anchor_code(spec: str, folder: Path) -> str:
    """The same spec with an absolute path."""
    return str(folder / user_path(spec)) if is_code(spec) else spec


def load_code(spec: str) -> object:
    """Run the file and return the named object, which cloudpickle then carries by value."""
    file, name = spec, ""
    if not spec.endswith(_SUFFIXES):
        file, _, name = spec.rpartition(":")
    path = Path(file)
    content = _read(path)
    try:
        if path.suffix == STORED_SUFFIX:
            return stored.loads(content)
        defined = _run(path, content)
    except Exception as error:
        raise InputError(f"{path} failed to load: {type(error).__name__}: {error}") from error
    if name in defined:
        return defined[name]
    hint = suggest(name, _own_names(defined) or ["(it defines none)"])
    if name:
        raise InputError(f"{path} defines no {name!r}; {hint}")
    raise InputError(f"{path} needs a function, as in {path.name}:NAME; {hint}")


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        raise InputError(f"there is no file {path}") from None
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None


def _run(path: Path, content: bytes) -> dict[str, object]:
    """Run the file as a module, and return its global names."""
    spec = importlib.util.spec_from_file_location(f"netemu_user_{path.stem}", path)
    assert spec and spec.loader
    module = importlib.util.module_from_spec(spec)
    # As for a script, the files beside it can be imported.
    folder = str(path.parent.resolve())
    if folder not in sys.path:
        sys.path.append(folder)
    sys.modules[spec.name] = module
    try:
        exec(compile(content, path, "exec"), vars(module))
    finally:
        # An agent could not import it under this name, so it must not look importable.
        del sys.modules[spec.name]
    return vars(module)


def _own_names(defined: dict[str, object]) -> list[str]:
    """The functions and protocols that the file wrote itself, and did not import."""
    own = []
    for name, value in defined.items():
        function = getattr(value, "rule", value)
        if getattr(function, "__module__", None) == defined["__name__"]:
            own.append(name)
    return own
