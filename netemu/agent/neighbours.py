"""An agent's row: the senders that it has counted in its inbox."""

from netemu.agent.payload import MixingRow


class Neighbours:
    def __init__(self, me: int, self_mix: float, patience: int | None) -> None:
        self.heard: dict[int, float] = {}  # since the last count, with each link's weight
        self._me = me
        self._mix = {me: self_mix}
        self._silence: dict[int, int] = {}
        self._patience = patience
        self._doubled: dict[int, int] = {}

    @property
    def row(self) -> MixingRow:
        senders = tuple(sorted(self._mix))
        return MixingRow(senders, tuple(self._mix[sender] for sender in senders))

    @property
    def longest_patience(self) -> int:
        return max(self._doubled.values(), default=self._patience or 0)

    def count(self, listened: int) -> bool:
        """Take in who spoke during the last `listened` of time. Return whether the row changed."""
        changed = not self.heard.keys() <= self._mix.keys()
        if changed:
            self._mix.update(self.heard)
        if self._patience is not None:
            for sender in self._mix.keys() - self.heard.keys() - {self._me}:
                changed |= self._give_up_on(sender, listened, self._patience)
            self._silence.update(dict.fromkeys(self.heard, 0))
        self.heard.clear()
        return changed

    def _give_up_on(self, sender: int, listened: int, usual: int) -> bool:
        self._silence[sender] += listened
        patience = self._doubled.get(sender, usual)
        if self._silence[sender] <= patience:
            return False
        # If it is heard again it may only be slow, and must not flap in and out of the row.
        self._doubled[sender] = 2 * patience
        del self._mix[sender]
        return True
