"""The sim engine: every host is an object in this process, and frames are handed over."""

import gc
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from netemu.engines.interface import Watcher
from netemu.host import Bundle, Report, make_host
from netemu.host.base import failure


class Sim:
    def check(self, agents: int, degree: int) -> None:
        """Any graph within the limits will do."""

    def run(self, bundles: Sequence[Bundle], watcher: Watcher) -> None:
        simulate(bundles, watcher.hear, watcher)

    def close(self) -> None:
        """There is nothing to release."""


@contextmanager
def _seldom_collecting() -> Iterator[None]:
    """With thousands of hosts, the garbage collector would spend its time walking through them."""
    usual = gc.get_threshold()
    gc.set_threshold(100_000)
    try:
        yield
    finally:
        gc.set_threshold(*usual)


@_seldom_collecting()
def simulate(
    bundles: Sequence[Bundle], hear: Callable[[Report], None], watcher: Watcher | None = None
) -> None:
    """Step whichever host is not waiting. The order makes no difference to any result."""
    hosts = []
    for bundle in bundles:
        try:
            hosts.append(make_host(bundle, hear))
        except Exception as error:
            return hear(failure(bundle.setup.id, error))
    listeners = [[hosts[i] for i in bundle.listeners] for bundle in bundles]
    ready = deque(hosts)
    if watcher:
        watcher.began({})
    with np.errstate(all="ignore"):
        while ready and not (watcher and watcher.stopping):
            host = ready.popleft()
            if frame := host.step():
                for listener in listeners[host.id]:
                    if listener.deliver(frame):
                        ready.append(listener)
            if not host.waiting:
                ready.append(host)
    for host in hosts:
        if not host.ended:
            host.end("stopped")
    return None
