"""A mutation fuzzer on the parsers of datagrams and frames. With NETEMU_FULL it runs ten minutes.

Damage from outside stops at the seal, so most cases are sealed with the link's own key after the
damage is done. They go through a real driver, which must go on and must not grow.
"""

import gc
import time
import tracemalloc
from collections import Counter
from itertools import count
from random import Random

import numpy as np
import pytest

from netemu.driver import make_driver
from netemu.driver.intake import accept
from netemu.errors import BadFrame
from netemu.network.frame import encode
from netemu.transport.udp.inbox import Inbox
from netemu.transport.udp.pieces import cut
from netemu.transport.udp.sealing import Sealer
from tests.faults.bench import FULL, plan_of
from tests.transport.wire import KEY

SECONDS = 600
ROUNDS = 12  # of the short form
STEPS = 60  # in a round
LIMIT = 2**16
MOST_GROWTH = 2**21  # bytes; the caches of rows and of maps take up to this


def mutated(data, rng):
    data = bytearray(data)
    for _ in range(rng.choice((1, 1, 2, 8))):
        at = rng.randrange(min(len(data), rng.choice((60, 2000))) + 1)
        edge = rng.choice((b"\0", b"\xff", b"\x7f", b"\x80", b"\xdd", b"\xc7")) * rng.randint(1, 8)
        new = rng.choice((rng.randbytes(1), rng.randbytes(9), edge, b""))
        data[at : at + rng.choice((len(new), len(new), 0, 1, len(data)))] = new
    return bytes(data)


class Pair:
    """Two real drivers on a clock that the test moves. The link from 0 to 1 is under attack."""

    def __init__(self, bundles, rng, outcomes):
        self.now, self.rng, self.outcomes, self.reports = 0, rng, outcomes, Counter()
        self.drivers = [make_driver(bundle, self._report, lambda: self.now) for bundle in bundles]
        self.inbox = Inbox({0: KEY}, LIMIT, lambda began, sent: None, 28)
        self.sealer = Sealer(0, KEY)

    def _report(self, report):
        assert getattr(report, "how", None) != "failed", report.traceback

    def step(self, attacked):
        self.now = max(self.now + 1, *(driver.time for driver in self.drivers))
        forth, back = (None if driver.ended else driver.step() for driver in self.drivers)
        if back:
            self._accept(0, *encode(back))
        for piece in cut(forth, 0, 112, self.now) if forth else ():
            if attacked:
                self._attack(piece, forth)
            self._take(self.sealer.seal(piece))

    def _attack(self, piece, frame):
        rng = self.rng
        self._take(mutated(self.sealer.seal(piece), rng))
        self._take(rng.randbytes(rng.randrange(200)))
        self._accept(1, mutated(encode(frame)[0], rng), None)
        # A piece that claims a late time shuts out those after it, so it gets an inbox of its own.
        inbox = self.inbox if rng.random() < 0.02 else Inbox({0: KEY}, LIMIT, lambda *_: None, 28)
        sealer = self.sealer if rng.random() < 0.5 else Sealer(0, KEY)
        for _ in range(3):
            self._take(sealer.seal(mutated(piece, rng)), inbox)

    def _take(self, datagram, inbox=None):
        inbox = inbox or self.inbox
        try:
            inbox.take(datagram)
            self.outcomes["taken"] += 1
        except BadFrame as refusal:
            self.outcomes[str(refusal)] += 1
        while inbox.arrivals:
            self._accept(1, *encode(inbox.arrivals.popleft().frame))

    def _accept(self, receiver, first, body):
        driver = self.drivers[receiver]
        self.outcomes["frames"] += 1
        accept(driver, first, lambda: body, lambda frame: driver.count_on_wire(frame, 100))


@pytest.mark.slow
@pytest.mark.timeout(2 * SECONDS)
def test_no_datagram_or_frame_crashes_a_node_or_makes_it_grow():
    settings = {"topology": "ring:2", "engine": "processes", "transport": "udp", "mtu": 256}
    plans = [plan_of(**settings, dimension=d, duration="1h", loss=0.05) for d in (3, 40)]
    outcomes, deadline, held = Counter(), time.monotonic() + SECONDS, []
    tracemalloc.start()
    try:
        for seed in count():
            pair = Pair(plans[seed % 2].bundles, Random(seed), outcomes)
            # One round in twenty is long, which would show growth in a driver or an inbox.
            steps = STEPS * (100 if FULL and seed % 20 == 19 else 1)
            with np.errstate(all="ignore"):
                for step in range(50 + steps):
                    pair.step(attacked=step >= 50 * (seed % 3 > 0))
            gc.collect()
            held.append(tracemalloc.get_traced_memory()[0])
            if time.monotonic() > deadline if FULL else seed >= ROUNDS:
                break
    finally:
        tracemalloc.stop()
    print(f"{len(held)} rounds, {max(held):,} bytes held at most", *outcomes.items(), sep="\n")
    assert max(held) - held[1] < MOST_GROWTH
    assert len(outcomes) >= 9  # every kind of refusal was reached
