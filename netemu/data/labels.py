"""Labels as each kind of problem needs them."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from netemu.data.dataset import Dataset, Labels
from netemu.errors import InputError
from netemu.vectors import Indices, Vector

_MOST_FRACTIONAL_CLASSES = 20  # such as ratings in half stars; more are measurements
_LISTED = 5  # labels in a message


def targets(data: Dataset) -> Vector:
    """Labels as numbers to be predicted."""
    labels = _labels(data)
    if labels.dtype.kind != "f":
        row = next((k for k, label in enumerate(labels) if isinstance(_number(label), str)), 0)
        raise InputError(
            f"{data.place(row)}: the label {_shown(labels[row])} is not a number; choose another "
            "column with problem.label, or list the labels in problem.classes to number them"
        )
    return labels


def signs(data: Dataset, classes: Sequence[object] | None, positive: object) -> Vector:
    """+1 for `positive`, or else for the second of two classes, and −1 for the rest."""
    labels = _labels(data)
    _refuse_unseen(data, labels, classes)
    if positive is not None:
        chosen = labels == _like(labels, positive)
        if not chosen.any() and _like(labels, positive) not in _given(labels, classes):
            raise InputError(
                f"problem.positive is {positive!r}, but the labels of {data.name} are "
                f"{_listed(np.unique(labels))}; choose one of them"
            )
        return np.where(chosen, 1.0, -1.0)
    _refuse_a_third(data, labels)
    indices, count = class_indices(data, classes)
    if count != 2:
        raise InputError("problem.classes must list two labels for logistic, the negative first")
    return 2.0 * indices - 1


def class_indices(data: Dataset, classes: Sequence[object] | None) -> tuple[Indices, int]:
    """Each label's position among `classes`, or else among the sorted labels, and their number."""
    labels = _labels(data)
    _refuse_unseen(data, labels, classes)
    found, first_rows, indices = np.unique(labels, return_index=True, return_inverse=True)
    if classes is None:
        _check_classes(data, found)
        return indices, len(found)
    known = _given(labels, classes)
    for label, row in zip(found, first_rows, strict=True):
        if label not in known:
            raise InputError(
                f"{data.place(row)}: the label {_shown(label)} is not in problem.classes; add it"
            )
    return np.array([known.index(label) for label in found])[indices], len(known)


def class_names(data: Dataset, classes: Sequence[object] | None, positive: object) -> list[Any]:
    """The label of each class, in their order. For one against several, False and True."""
    labels = _labels(data)
    names: list[Any] = _given(labels, classes) or np.unique(labels).tolist()
    if positive is not None:
        chosen = _like(labels, positive)
        rest = list({*names, *np.unique(labels).tolist()} - {chosen})
        if len(rest) != 1:
            return [False, True]
        names = [*rest, chosen]
    whole = all(isinstance(name, float) and name.is_integer() for name in names)
    return list(map(int, names)) if whole else names


def _refuse_unseen(data: Dataset, labels: Labels, classes: Sequence[object] | None) -> None:
    """No model can predict a label that it was never shown, so such a one is a misspelling."""
    if not data.held_out:
        return
    training, test = np.unique(labels[: data.training_rows]), labels[data.training_rows :]
    known = {*training.tolist(), *_given(labels, classes)}
    unseen = np.array([label for label in np.unique(test).tolist() if label not in known])
    if len(unseen):
        row = data.training_rows + int(np.argmax(np.isin(test, unseen)))
        raise InputError(
            f"{data.place(row)}: the test label(s) {_listed(unseen)} occur in no training row, "
            f"which have {_listed(training)}; spell them alike, or if they really are other "
            "classes, list all in problem.classes"
        )


def _check_classes(data: Dataset, found: Labels) -> None:
    if len(found) == 1:
        raise InputError(
            f"every label of {data.name} is {_shown(found[0])}; choose another column with "
            "problem.label, or list all the labels in problem.classes"
        )
    if len(found) > _MOST_FRACTIONAL_CLASSES and found.dtype.kind == "f" and (found % 1).any():
        raise InputError(
            f"the labels of {data.name} ({_listed(found)}) are measurements, not classes; "
            "choose another column with problem.label, or use the problem least-squares"
        )


def _refuse_a_third(data: Dataset, labels: Labels) -> None:
    found, first_rows, counts = np.unique(labels, return_index=True, return_counts=True)
    if len(found) > 2:
        _check_classes(data, found)
        commonest, _, third = np.argsort(-counts, kind="stable")[:3]
        raise InputError(
            f"{data.place(first_rows[third])}: the label {_shown(found[third])} is a third class, "
            f"of {_listed(found)}, and logistic takes two; set problem.positive="
            f"{_shown(found[commonest])} for that class against the rest, use the problem mlp, "
            "or choose another column with problem.label"
        )


def _labels(data: Dataset) -> Labels:
    if data.labels is None:
        raise InputError(f"{data.name} has no labels; give the features and the labels, X and y")
    return data.labels


def _given(labels: Labels, classes: Sequence[object] | None) -> list[float | str]:
    return [_like(labels, label) for label in classes or ()]


def _like(labels: Labels, value: object) -> float | str:
    """A label from a scenario, in the type that the data's labels have."""
    return _number(value) if labels.dtype.kind == "f" else str(value)


def _number(value: object) -> float | str:
    with suppress(ValueError):
        return float(value if isinstance(value, int) else str(value))
    return str(value)


def _shown(label: object) -> str:
    return f"{label:.12g}" if isinstance(label, float) else repr(str(label)[:40])


def _listed(found: Labels) -> str:
    more = f" and {len(found) - _LISTED:,} more" if len(found) > _LISTED else ""
    return ", ".join(map(_shown, found[:_LISTED])) + more
