"""What every host does, whatever its pacing: frames out, samples, and ending."""

import traceback
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, Literal

import numpy as np

from netemu.agent import Agent, Epoch, Payload, is_bounded
from netemu.errors import Diverged, ProtocolError
from netemu.host.bundle import Bundle
from netemu.host.reports import Ended, EpochBegan, Report, Sample, Trace, Traffic, link_counts
from netemu.network import HALT, NEVER, Frame, Health, Link, Timeline
from netemu.network.frame import ENVELOPE_BYTES, checksum, first_serial

_WALL_TRAFFIC_EVERY = 4  # samples; on the wall clock a process may be killed at any time


class Host(ABC):
    def __init__(self, bundle: Bundle, report: Callable[[Report], None], born: int = 0) -> None:
        self.bundle = bundle
        self.id = bundle.setup.id
        self.waiting = 0  # for this many in-links
        self.wake = 0
        self.ended = False
        self.bad_frames = 0
        self.time = self._born = born
        stream = f"{bundle.setup.seed}/{self.id}/{born}"
        reliable = bundle.retransmit or bundle.pacing.window is None
        self.links = {spec.sender: Link(spec, stream, reliable=reliable) for spec in bundle.links}
        self.agent = Agent(bundle.setup, born, self._epoch_began)
        self._report = report
        self._links = list(self.links.values())
        self._health = Timeline(Health(), bundle.health)
        self._compute = bundle.pacing.compute
        self._marks = bundle.pacing.marks
        self._mark = 0
        self._serial = first_serial(bundle.setup.seed)
        for link in self._links:
            link.serial = self._serial
        self._earlier = (0, 0, 0)  # iterations, exchanges and gradients of agents that crashed
        self._trace: list[Any] | None = [] if bundle.trace else None

    @abstractmethod
    def deliver(self, frame: Frame) -> bool:
        """Take a frame from an in-link. Return whether that ended the wait."""

    @abstractmethod
    def _step(self) -> Frame | None: ...

    def step(self) -> Frame | None:
        try:
            return self._step()
        except Diverged:
            return self.end("diverged")
        except (Exception, SystemExit) as error:
            self.end("failed", error)
            return None

    def end(
        self,
        how: Literal["finished", "diverged", "halted", "stopped", "failed"],
        error: BaseException | None = None,
    ) -> Frame:
        """Report the end, and return the frame that releases the listeners."""
        self.ended = True
        self.agent.stop()
        self.waiting = NEVER
        self._report_traffic()
        self._report(
            failure(self.id, error)._replace(time=self.time)
            if error
            else Ended(self.id, how, self.time, self.agent.work.iterations)
        )
        return self._frame(self.time, NEVER if how == "finished" else HALT, None)

    def _begin_faults(self, origin: int) -> None:
        self._health.begin(origin)
        for link in self._links:
            link.timeline.begin(origin)

    def _frame(self, sent: int, promise: int, payload: Payload | None) -> Frame:
        self._serial += 1
        if payload is None:
            return self.id, self._serial, sent, promise, 0, 0, None
        bundle = self.bundle
        size = ENVELOPE_BYTES + len(payload[0]) + len(payload[1]) + len(payload[2])
        if size > bundle.frame_limit:
            raise ProtocolError(f"it sent {size} bytes, past the limit of {bundle.frame_limit}")
        check = checksum(payload) if bundle.checksums else 0
        return self.id, self._serial, sent, promise, check, size, payload

    def _sample(self, time: int, *, alive: bool = True) -> bool:
        """Report the sample for the next mark. Return whether it was the last."""
        self._report(
            Sample(
                self.id,
                self._born,
                self._mark,
                time,
                *self._done(),
                sum([link.sent for link in self._links]),
                sum([link.bytes for link in self._links]),
                self._checked(self.agent.work.x) if alive else None,
            )
        )
        self._mark += 1
        if self._trace or (self.bundle.pacing.wall and self._mark % _WALL_TRAFFIC_EVERY == 0):
            self._report_traffic()
        return self._mark == len(self._marks)

    def _done(self) -> tuple[int, int, int]:
        iterations, exchanges, gradients = self._earlier
        agent = self.agent
        return (
            iterations + agent.work.iterations,
            exchanges + agent.done[0],
            gradients + agent.done[1],
        )

    def _checked(self, yielded: Any) -> bytes:
        x, expected = np.asarray(yielded, dtype=np.float64), self.bundle.setup.objective.x0.shape
        if x.shape != expected:
            raise ProtocolError(f"it yielded an x of shape {x.shape}, where x0 has {expected}")
        if not is_bounded(numbers := x.tobytes()):
            raise Diverged
        return numbers

    def _report_traffic(self) -> None:
        bad_frames = self.bad_frames + self.agent.bad_frames
        self._report(Traffic(self.id, self._born, bad_frames, list(map(link_counts, self._links))))
        if self._trace:
            self._report(Trace(self.id, self._trace))
            self._trace = []

    def _epoch_began(self, epoch: Epoch, step: float) -> None:
        size = len(epoch.members) if epoch.members else None
        self._report(EpochBegan(self.id, self.time, epoch.name.hex(), size, step))


def failure(agent: int, error: BaseException) -> Ended:
    own = isinstance(error, ProtocolError)
    cause = f"the protocol cannot go on: {error}" if own else f"{type(error).__name__}: {error}"
    return Ended(agent, "failed", cause=cause, traceback="".join(traceback.format_exception(error)))
