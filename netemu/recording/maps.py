"""What the agents' own maps say of a real network, whose faults are on no schedule."""

from collections.abc import Collection, Iterable, Iterator, Sequence

from netemu.driver.reports import EpochBegan


def parts_by_maps(
    scheduled: Iterable[Sequence[int]], epochs: Iterable[EpochBegan], unheard: Collection[int]
) -> list[list[int]]:
    """The `scheduled` parts, split as the maps of these epochs split them, the largest first.

    Maps disagree while news spreads, and then the newest counts. An agent that is `unheard` belongs
    to a part for as long as one that is heard counts on it.
    """
    latest = {epoch.agent: epoch for epoch in sorted(epochs, key=lambda epoch: epoch.time)}
    owner: dict[int, str] = {}  # the name of the newest epoch that has the agent as a member
    for epoch in sorted(latest.values(), key=lambda epoch: epoch.time):
        if epoch.agent not in unheard:
            owner |= dict.fromkeys(epoch.members, epoch.name)
    parts: dict[tuple[int, str | None], list[int]] = {}
    for number, part in enumerate(scheduled):
        for agent in part:
            parts.setdefault((number, owner.get(agent)), []).append(agent)
    heard = [part for part in parts.values() if any(agent not in unheard for agent in part)]
    return sorted(heard, key=len, reverse=True)


def map_changes(epochs: Iterable[EpochBegan], names: Sequence[str]) -> dict[str, list[str]]:
    """By the name of each epoch, the links and agents that it has gained or lost."""
    changes: dict[str, list[str]] = {}
    earlier: dict[int, EpochBegan] = {}
    for epoch in sorted(epochs, key=lambda epoch: epoch.time):
        known = changes.setdefault(epoch.name, [])
        before, earlier[epoch.agent] = earlier.get(epoch.agent, epoch), epoch
        known += [change for change in _changes(before, epoch, names) if change not in known]
    return changes


def _changes(before: EpochBegan, after: EpochBegan, names: Sequence[str]) -> Iterator[str]:
    for word, old, new in (("lost", before, after), ("gained", after, before)):
        for sender in sorted(set(old.senders) - set(new.senders)):
            yield f"{word} {names[sender]} → {names[after.agent]}"
        for agent in sorted(set(old.members) - set(new.members)):
            yield f"{word} {names[agent]}"
