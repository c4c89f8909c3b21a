"""What the coordinator keeps of the reports that it passes on to the observer."""

from collections import defaultdict

from netemu.driver import Report
from netemu.driver.reports import Ended, Sample
from netemu.driver.timing import LAST
from netemu.engines.interface import Watcher


class ReportRelay:
    """Passes reports on at once, but for an agent's last Sample and its Ended.

    Those wait for `release`: the x of a node that someone has stopped by itself belongs in the
    result only if the whole run is stopping.
    """

    def __init__(self, watcher: Watcher) -> None:
        self._watcher = watcher
        self._held: dict[int, list[Report]] = defaultdict(list)
        self._iterations: dict[int, dict[int, int]] = defaultdict(dict)  # by agent, then birth

    def hear(self, report: Report) -> None:
        """Pass the report on, or hold it."""
        if isinstance(report, Ended) or (isinstance(report, Sample) and report.mark == LAST):
            self._held[report.agent].append(report)
            return
        if isinstance(report, Sample):
            self._iterations[report.agent][report.born] = report.iterations
        self._watcher.hear(report)

    def release(self, agent: int) -> None:
        """Pass on the agent's ending."""
        for report in self._held.pop(agent, ()):
            self._watcher.hear(report)

    def discard(self, agent: int) -> None:
        """Forget the agent's ending, since the run goes on."""
        self._held.pop(agent, None)

    def iterations(self, agent: int) -> int:
        """Those that the observer has heard of, over all the agent's processes."""
        return sum(self._iterations[agent].values())
