"""Users' own code, named as "file.py:function"."""

import importlib.util
import pickle
import sys
from pathlib import Path

from netemu.errors import InputError, suggest
from netemu.paths import user_path

STORED_SUFFIX = ".pickle"  # a callable from Python, as a run folder stores it


def is_code(spec: str) -> bool:
    return spec.endswith((".py", STORED_SUFFIX)) or spec.rpartition(":")[0].endswith(".py")


def anchor_code(spec: str, folder: Path) -> str:
    """The same spec with an absolute path."""
    return str(folder / user_path(spec)) if is_code(spec) else spec


def load_code(spec: str) -> object:
    """Run the file and return the named object, which cloudpickle then carries by value."""
    file, _, name = (
        (spec, "", "") if spec.endswith((".py", STORED_SUFFIX)) else spec.rpartition(":")
    )
    path = Path(file)
    try:
        content = path.read_bytes()
    except FileNotFoundError:
        raise InputError(f"there is no file {path}") from None
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    try:
        if path.suffix == STORED_SUFFIX:
            return pickle.loads(content)
        names = _run(path, content)
    except Exception as error:
        raise InputError(f"{path} failed to load: {type(error).__name__}: {error}") from error
    if name not in names:
        own = [
            key
            for key, value in names.items()
            if getattr(getattr(value, "rule", value), "__module__", None) == names["__name__"]
        ]
        problem = f"defines no {name!r}" if name else f"needs a function, as in {path.name}:NAME"
        raise InputError(f"{path} {problem}; {suggest(name, own or ['(it defines none)'])}")
    return names[name]


def _run(path: Path, content: bytes) -> dict[str, object]:
    spec = importlib.util.spec_from_file_location(f"netemu_user_{path.stem}", path)
    assert spec and spec.loader
    module = importlib.util.module_from_spec(spec)
    # As for a script, the files beside it can be imported.
    if (folder := str(path.parent.resolve())) not in sys.path:
        sys.path.append(folder)
    sys.modules[spec.name] = module
    try:
        exec(compile(content, path, "exec"), vars(module))
    finally:
        # An agent could not import it under this name, so it must not look importable.
        del sys.modules[spec.name]
    return vars(module)
