"""A sweep's table in LaTeX, for the booktabs package. Names are escaped, so they stay text."""

import re
from collections.abc import Callable, Sequence
from itertools import islice

from netemu.sweeps.compare import Group, Spread
from netemu.sweeps.costs import COSTS, Cost
from netemu.sweeps.design import SEEDS, Comparison
from netemu.sweeps.labels import measure_format
from netemu.sweeps.naming import Labels, Names

_Column = list[str]  # its title, and then a text for each group
_NOTHING = "--"
_ESCAPES = str.maketrans(
    {
        **{character: f"\\{character}" for character in "&%$#_{}"},
        # At the start of a row, these would be taken for options of the \\ before it.
        **{character: f"{{{character}}}" for character in "[]*"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
    }
)
_FORMULA = re.compile(r"(\$[^$]+\$)")
_EXPONENT = re.compile(r"(?P<digits>-?[\d.]+)e(?P<power>[+-]\d+)")


def escape(text: str) -> str:
    """LaTeX that prints this text, on one line."""
    printable = "".join(c if c.isprintable() else " " for c in text)
    return re.sub("-(?=-)", "-{}", printable.translate(_ESCAPES))


def tabular(
    comparison: Comparison,
    panels: Sequence[Sequence[Group]],
    measure: str,
    labels: Labels | None,
    *,
    math: bool,
) -> str:
    """A rule parts the panels, and the least of each cost in a panel is bold."""
    groups = [group for panel in panels for group in panel]
    settings = [group.settings for group in sorted(groups, key=lambda group: group.place)]
    names = Names(settings, labels, escape, _escape_around_math if math else escape)
    words = _setting_columns(comparison, groups, names)
    if any(group.status != "finished" for group in groups):
        words += _column(names.text("status"), [escape(group.status) for group in groups])
    show = measure_format(measure)
    title = names.text(measure.replace("_", " "), measure)
    numbers = _column(title, [_spread(group.last(measure), show) for group in groups])
    for cost in COSTS.values():
        title = names.text(cost.name)
        if any(group.cost(cost) for group in groups):
            decides = cost == comparison.cost
            numbers += _column(title, [_cost(group, cost, decides=decides) for group in groups])
    names.refuse_unused(settings)

    rows = (" & ".join(row) + r" \\" for row in zip(*words, *numbers, strict=True))
    lines = [rf"\begin{{tabular}}{{{'l' * len(words)}{'r' * len(numbers)}}}", r"\toprule"]
    lines += islice(rows, 1)
    for panel in panels:
        lines += [r"\midrule", *islice(rows, len(panel))]
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}", ""])


def _setting_columns(
    comparison: Comparison, groups: Sequence[Group], names: Names
) -> list[_Column]:
    columns = []
    for key in dict.fromkeys((*comparison.panels, *comparison.keys)):
        if key not in SEEDS:
            texts = [names.value(key, g.settings[key]) if key in g.settings else "" for g in groups]
            # "iterations" also heads the cost of the target.
            title = names.text("length") if key == "iterations" else names.key(key)
            columns += _column(title, texts)
    return columns


def _column(title: str | None, texts: list[str]) -> list[_Column]:
    """The column, or none if the user has left its title out."""
    return [] if title is None else [[title.removesuffix(" ="), *texts]]


def _cost(group: Group, cost: Cost, *, decides: bool) -> str:
    spent = group.cost(cost)
    if spent is None:
        return _NOTHING
    text = _spread(spent, cost.show) if decides else _number(cost.show(spent.median))
    return rf"\textbf{{{text}}}" if group.ranks[cost.name] == 1 else text


def _spread(spread: Spread | None, show: Callable[[float], str]) -> str:
    if spread is None:
        return _NOTHING
    middle, least, most = (_number(show(value)) for value in spread)
    return middle if least == most else f"{middle} [{least}, {most}]"


def _number(text: str) -> str:
    found = _EXPONENT.fullmatch(text)
    if found:
        return rf"${found['digits']} \times 10^{{{int(found['power'])}}}$"
    return escape(text).replace(" ", r"\,").replace("-", "$-$")


def _escape_around_math(text: str) -> str:
    parts = _FORMULA.split(text)
    return "".join(part if _FORMULA.fullmatch(part) else escape(part) for part in parts)
