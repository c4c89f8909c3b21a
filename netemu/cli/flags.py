"""The flags that describe a scenario, shared by the commands that take one."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from netemu.paths import user_path


def path_option(metavar: str, text: str) -> Any:
    """An option that takes a path. It expands the ~ of --out=~/run, which a shell leaves alone."""
    return typer.Option(metavar=metavar, help=text, parser=user_path)


ScenarioFile = Annotated[
    Path | None,
    typer.Argument(metavar="SCENARIO.toml", help="Flags beat the file.", show_default=False),
]
Command = Callable[..., None]
AsJson = Annotated[bool, typer.Option("--json", help="Print only JSON on standard output.")]

_FLAGS = {
    "protocol": ("NAME", "See `netemu list`, or file.py:function.  [default: pull-sum-gt]"),
    "step": ("STEP", "A number, or auto.  [default: auto]"),
    "schedule": ("HOW", "Of the step: constant, decay, cosine, warm-up or file.py:function."),
    "topology": ("GRAPH", "A name such as cycle:20, or a file.  [default: paper-ring3]"),
    "problem": ("KIND", "See `netemu list`, or file.py:function.  [default: logistic]"),
    "data": ("DATA", "A name, a file or a folder.  [default: synthetic]"),
    "split": ("HOW", "iid, label, dirichlet:ALPHA or order."),
    "l2": ("WEIGHT", "The ridge penalty.  [default: 0.01; 0 for mlp]"),
    "batch": ("ROWS", "Rows in each gradient.  [default: full]"),
    "latency": ("TIME", "Of every link, such as 50ms."),
    "jitter": ("TIME", "The spread of that delay."),
    "loss": ("SHARE", "Of messages, such as 0.1 or 10%."),
    "iterations": ("N", "[default: 2000]"),
    "duration": ("TIME", "Emulated time to run for, in place of iterations."),
    "target": ("GOAL", "Report the cost of an error such as 1e-3, or an accuracy such as 90%."),
    "start": ("RUN", "Start where this run folder ended, or from a .npy file."),
    "seed": ("N", "[default: 0]"),
    "engine": (
        "NAME",
        "processes, sim, arrays, compose or ray.  [default: processes; sim on Windows]",
    ),
    "clock": ("CLOCK", "virtual or wall.  [default: virtual]"),
}
_STOP = typer.Option("--stop-at-target", help="End the run once it meets its target.")
_SET = typer.Option("--set", metavar="TABLE.KEY=VALUE", help="Any other setting; repeat as needed.")


def with_scenario_flags(**helps: str) -> Callable[[Command], Command]:
    """Add the flags to a command, which receives those that were given as its `settings`.

    `helps` replaces the help of flags that mean something else to this command.
    """
    flags = {name: (metavar, helps.get(name, text)) for name, (metavar, text) in _FLAGS.items()}
    return functools.partial(_with_flags, flags)


def _with_flags(flags: dict[str, tuple[str, str]], command: Command) -> Command:
    """Typer reads a command's flags from its signature, so this writes a longer one."""

    def keyword(name: str, annotation: Any) -> inspect.Parameter:
        return inspect.Parameter(
            name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation
        )

    @functools.wraps(command)
    def wrapped(
        set_: list[str] | None = None, stop_at_target: bool | None = None, **arguments: Any
    ) -> None:
        from netemu.scenario.settings import parse_settings

        values = {name: arguments.pop(name) for name in flags}
        values["stop_at_target"] = stop_at_target
        given = {name: value for name, value in values.items() if value is not None}
        command(settings=given | parse_settings(set_ or []), **arguments)

    own = [p for p in inspect.signature(command).parameters.values() if p.name != "settings"]
    added = [
        keyword(name, Annotated[str | None, typer.Option(f"--{name}", metavar=metavar, help=text)])
        for name, (metavar, text) in flags.items()
    ]
    parameters = [
        *added,
        keyword("stop_at_target", Annotated[bool | None, _STOP]),
        keyword("set_", Annotated[list[str] | None, _SET]),
    ]
    parameters += [keyword(p.name, p.annotation).replace(default=p.default) for p in own]
    wrapped.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    wrapped.__annotations__ = {p.name: p.annotation for p in parameters}
    return wrapped
