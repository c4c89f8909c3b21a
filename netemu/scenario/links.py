"""The [links] table and its overrides. `LinkModel` declares the settings that they share."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field

from netemu.network.model import LINK_SETTINGS, LinkModel
from netemu.scenario.fields import Table, table_of, with_files_in

_ARROW = re.compile(r"\s*(?:->|→)\s*")


def _pair(link: Any) -> Any:
    """A link is [sender, receiver], or the text "sender -> receiver"."""
    ends = _ARROW.split(link.strip()) if isinstance(link, str) else link
    if isinstance(ends, list | tuple) and len(ends) != 2:
        raise ValueError(f'{link!r:.60} is not a link; write one as "0->1", in quotes')
    return ends


def _name(name: Any) -> str:
    """A tuple can be a name, as in NetworkX's grids."""
    if isinstance(name, list | dict):
        raise ValueError(f"{name} is not an agent's name")
    return str(name)


AgentName = Annotated[str, BeforeValidator(_name)]
LinkName = Annotated[tuple[AgentName, AgentName], BeforeValidator(_pair)]

if TYPE_CHECKING:  # which cannot follow a base class that is made at run time
    _SomeSettings = Table
    _AllSettings = Table
else:
    _SomeSettings = table_of("SomeSettings", LINK_SETTINGS)
    _AllSettings = table_of("AllSettings", LINK_SETTINGS, defaults=LinkModel())


class Override(_SomeSettings):
    """One [[links.override]]: other settings for single links."""

    links: list[LinkName] = Field(min_length=1)

    def given(self) -> dict[str, Any]:
        """The link settings that this override changes."""
        return {key: value for key, value in self if key in LINK_SETTINGS and value is not None}


class LinksTable(_AllSettings):
    """The settings of every link. With `inject` off, they only describe a real network."""

    recovery: Literal["sums", "retransmit", "none"] = "sums"
    inject: bool = True
    transport: Literal["zmq", "udp"] = "zmq"
    medium: Literal["wired", "radio"] = "wired"
    override: list[Override] = Field(default_factory=list)

    def relative_to(self, folder: Path) -> Self:
        """The same table with its paths made absolute against `folder`."""
        return with_files_in(folder, self)

    def usual(self) -> LinkModel:
        """The model of a link that nothing overrides."""
        return LinkModel(**{key: value for key, value in self if key in LINK_SETTINGS})
