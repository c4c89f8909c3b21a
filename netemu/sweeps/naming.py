"""The names of keys and values in what is published: figures, and the LaTeX table."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import PurePath

from netemu.errors import InputError, suggest
from netemu.report.look import without_file
from netemu.sweeps.axes import Shown
from netemu.sweeps.cells import ShownSettings
from netemu.sweeps.labels import MAIN, short_key, short_value

Labels = Mapping[str | int | float, str | None]  # a user's own text for a name; None leaves it out


class Names:
    """Each name is the user's label if there is one, and else netemu's, with no file name in it.

    `plain` prepares netemu's text for its medium, and `own` the user's.
    """

    def __init__(
        self,
        rows: Sequence[ShownSettings],
        labels: Labels | None,
        plain: Callable[[str], str],
        own: Callable[[str], str],
    ) -> None:
        if labels is not None and not isinstance(labels, Mapping):
            raise InputError('labels takes a dict, as in labels={"dsgt": "DSGT"}')
        self._labels = {short_value(name): text for name, text in (labels or {}).items()}
        self._plain = plain
        self._own = own
        self._asked: dict[str, None] = {}
        keys = dict.fromkeys(key for row in rows for key in row)
        self._short_keys = _distinct(keys, short_key)
        self._values = {
            key: _distinct((row[key] for row in rows if key in row), _bare) for key in keys
        }

    def text(self, name: str, *aliases: str) -> str | None:
        """The label that was given for `name` or an alias, or else `name`."""
        self._asked |= dict.fromkeys((name, *aliases))
        for known in (*aliases, name):
            if known in self._labels:
                label = self._labels[known]
                return None if label is None else self._own(str(label))
        return self._plain(name)

    def key(self, key: str) -> str | None:
        """Such as "loss", or None if the user leaves that key out."""
        return self.text(self._short_keys.get(key, short_key(key)), key)

    def value(self, key: str, value: Shown) -> str:
        """Such as "0.2", or "extra" for the protocol in mine.py:extra."""
        name, given = self._values[key][value], short_value(value)
        return self.text(name, self._setting(key, value), given, PurePath(given).name) or ""

    def label(self, settings: ShownSettings, keys: Iterable[str]) -> str:
        """Such as "dsgt, step 0.1"."""
        pairs = [(key, settings[key]) for key in keys if key in settings]
        parts = [self._part(key, value) for key, value in pairs]
        whole = ", ".join(self._setting(key, value) for key, value in pairs)
        if whole in self._labels:
            return self.text(whole) or ""
        return ", ".join(filter(None, parts))

    def refuse_unused(self, rows: Sequence[ShownSettings]) -> None:
        """A label must name something in `rows`, or something that has been asked for."""
        for row in rows:
            self.label(row, row)
        for name in self._labels:
            if name not in self._asked:
                hint = suggest(name, self._asked)
                raise InputError(f"labels: nothing is called {name!r}; {hint}")

    def _part(self, key: str, value: Shown) -> str:
        title, text = self.key(key), self.value(key, value)
        if title is None:
            return ""
        if key in MAIN or self._setting(key, value) in self._labels or not text:
            return text
        return f"{title} {text}".strip()

    def _setting(self, key: str, value: Shown) -> str:
        name = self._values[key][value]
        return name if key in MAIN else f"{self._short_keys[key]} {name}"


def _bare(value: Shown) -> str:
    return without_file(short_value(value))


def _distinct(values: Iterable[Shown], name: Callable[..., str]) -> dict[Shown, str]:
    """Each value's name. Where names clash, they are numbered."""
    sharing: dict[str, list[Shown]] = {}
    for value in dict.fromkeys(values):
        sharing.setdefault(name(value), []).append(value)
    return {
        value: short if len(same) == 1 else f"{short} #{number}"
        for short, same in sharing.items()
        for number, value in enumerate(same, 1)
    }
