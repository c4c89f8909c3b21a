"""What `problem.kind` names: a built-in problem, or one of the three forms of a user's code."""

import inspect
from dataclasses import dataclass
from typing import Any

from netemu.errors import InputError, suggest
from netemu.objectives import KINDS
from netemu.scenario.code import is_code, load_code

TORCH = "torch"  # a PyTorch module, or f() that builds one
AGENT_FUNCTION = "agent function"  # f(x, agent)
ROW_FUNCTION = "row function"  # f(x, features, labels)
_FAMILY_BY_ARGUMENTS = {0: TORCH, 2: AGENT_FUNCTION, 3: ROW_FUNCTION}


@dataclass(frozen=True)
class Kind:
    """`family` is one of the built-in KINDS, or else the form of the user's `code`."""

    name: str
    family: str
    code: Any = None

    @property
    def built_in(self) -> bool:
        """Whether it is netemu's own code, and not a user's."""
        return self.code is None

    def failed(self, error: Exception) -> InputError:
        """An error from the user's code, as one line of bad input."""
        reason = " ".join(str(error).split())
        return InputError(f"the objective {self.name} failed: {type(error).__name__}: {reason}")


def find_kind(spec: Any) -> Kind:
    """The kind for a built-in's name, "file.py:function", a function or a PyTorch module."""
    if not isinstance(spec, str):
        return _kind_of_code(spec)
    if is_code(spec):
        return _kind_of_code(load_code(spec))
    if spec not in KINDS:
        raise InputError(f"unknown problem {spec!r}; {suggest(spec, [*KINDS, 'file.py:function'])}")
    return Kind(spec, spec)


def _kind_of_code(code: Any) -> Kind:
    name = getattr(code, "__name__", type(code).__name__)
    # Asking torch whether this is a module would import it for every user's function.
    if hasattr(code, "named_parameters") and not isinstance(code, type):
        return Kind(name, TORCH, code)
    for arguments, family in _FAMILY_BY_ARGUMENTS.items():
        if _takes(code, arguments):
            return Kind(name, family, code)
    raise InputError(
        f"{name} is not an objective; write a function of (x, features, labels) or of (x, agent) "
        "that returns (value, gradient), or give a PyTorch module"
    )


def _takes(code: Any, arguments: int) -> bool:
    try:
        inspect.signature(code).bind(*range(arguments))
    except (TypeError, ValueError):
        return False
    return True
