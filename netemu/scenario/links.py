"""The [links] table and its overrides."""

import re
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from netemu.scenario.fields import Duration, Rate, Share, Table, Whole

Distribution = Literal["uniform", "normal", "exponential", "pareto"]


def _below_one(share: float) -> float:
    if share == 1:
        raise ValueError('a link that delivers nothing is no link; use a "cut" fault instead')
    return share


def _pair(link: Any) -> Any:
    return re.split(r"\s*(?:->|→)\s*", link.strip()) if isinstance(link, str) else link


def _name(name: Any) -> str:
    """A tuple can be a name, as in NetworkX's grids."""
    if isinstance(name, list | dict):
        raise ValueError(f"{name} is not an agent's name")
    return str(name)


Name = Annotated[str, BeforeValidator(_name)]
Edge = Annotated[tuple[Name, Name], BeforeValidator(_pair)]
Loss = Annotated[Share, AfterValidator(_below_one)]


class LinkSettings(Table):
    """What can be said of a single link. None leaves a value as it was."""

    latency: Duration | None = None
    jitter: Duration | None = None
    distribution: Distribution | None = None
    loss: Loss | None = None
    burst: float | None = Field(None, ge=1)
    duplicate: Share | None = None
    corrupt: Loss | None = None
    mtu: Whole | None = Field(None, ge=1)
    bandwidth: Rate | None = None
    queue: Whole | None = Field(None, ge=1)

    def given(self) -> dict[str, Any]:
        return {k: v for k in LinkSettings.model_fields if (v := getattr(self, k)) is not None}


class Override(LinkSettings):
    links: list[Edge] = Field(min_length=1)


class LinksTable(LinkSettings):
    latency: Duration = 0
    jitter: Duration = 0
    distribution: Distribution = "uniform"
    loss: Loss = 0.0
    duplicate: Share = 0.0
    corrupt: Loss = 0.0
    recovery: Literal["sums", "retransmit", "none"] = "sums"
    inject: bool = True
    override: list[Override] = Field(default_factory=list)
