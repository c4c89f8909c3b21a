"""cloudpickle, and also the PyTorch modules that refuse to be pickled. It never imports torch."""

import copyreg
import io
import pickle
import sys
from typing import Any

import cloudpickle


class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """What it writes is read by plain `pickle`."""

    def reducer_override(self, part: Any) -> Any:
        torch = sys.modules.get("torch")
        if torch and isinstance(part, torch.nn.Module):
            if isinstance(part, torch.jit.ScriptModule):
                return _reduce_scripted(part, torch)
            if torch.nn.utils.parametrize.is_parametrized(part):
                return _reduce_parametrized(part)
        return super().reducer_override(part)


def dumps(value: object) -> bytes:
    """As `cloudpickle.dumps`."""
    file = io.BytesIO()
    Pickler(file, pickle.HIGHEST_PROTOCOL).dump(value)
    return file.getvalue()


def _reduce_parametrized(layer: Any) -> Any:
    """weight_norm and its like give a layer a class of its own, which plain pickle cannot name.

    So that class refuses to give its state. cloudpickle can carry it, and its base has the state.
    """
    state = super(type(layer), layer).__getstate__()
    return copyreg.__newobj__, (type(layer),), state  # type: ignore[attr-defined]


def _reduce_scripted(module: Any, torch: Any) -> Any:
    """TorchScript has a format of its own."""
    saved = io.BytesIO()
    torch.jit.save(module, saved)
    return torch.jit.load, (io.BytesIO(saved.getvalue()),)
