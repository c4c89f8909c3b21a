"""Bad frames are counted and dropped."""

import contextlib
import os
import tempfile
from pathlib import Path

import msgpack
import numpy as np
import pytest
import zmq
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import astuple

from netemu import protocol
from netemu.agent import Payload
from netemu.agent.payload import MixingRow, is_bounded, pack_records, pack_row, unpack_object
from netemu.driver.intake import BrokenLink, accept
from netemu.errors import BadFrame
from netemu.network import HALTED, Frame
from netemu.network.frame import LONG_BODY, decode, encode
from netemu.protocols import PROTOCOLS
from netemu.testing import assert_reaches_optimum, assert_same_bits, run
from netemu.units import NEVER
from tests.faults.bench import TRIANGLE, Bench, drivers_of

FIELDS = "sender", "serial", "sent", "promise", "tag", "body", "rows"
RING = {"topology": "ring:3", "protocol": "dsgt", "step": 0.1}

scalars = st.none() | st.booleans() | st.integers(-(2**63), 2**64 - 1) | st.floats() | st.binary()
values = st.recursive(
    scalars | st.text(max_size=4),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.integers(0, 4), inner),
    max_leaves=8,
)


def packed(fields, **changes):
    return msgpack.packb(list((dict(zip(FIELDS, fields, strict=True)) | changes).values()))


def waiting_driver(**settings):
    """Driver 1, which has taken a frame from driver 0, and the fields of the next one."""
    drivers, _ = drivers_of(**RING | {"pacing": "async"} | settings)
    accept(drivers[1], encode(drivers[0].step())[0], lambda: None)
    drivers[0].deliver(drivers[2].step())
    return drivers[1], msgpack.unpackb(encode(drivers[0].step())[0])


def junk(fields):
    """Frames that are each wrong in one way, given a right one."""
    yield from (b"", b"\xc1", packed(fields)[:-1], packed(fields) + b"\0", b"\x91" * 5000)
    yield from map(msgpack.packb, (fields[:-1], [*fields, b""], "a frame!"))
    for changes in (
        *({"sender": 99}, {"sender": "0"}, {"sent": 1.5}, {"rows": 7}, {"body": None}),
        *({"sender": False}, {"tag": "text"}, {"body": "text"}, {"rows": "text"}, {"rows": None}),
        *({"sent": fields[3] + 1}, {"promise": 2**64 - 1}, {"sent": 2**63, "promise": 2**63}),
        *({"sent": -1}, {"promise": HALTED + 1}, {"body": bytes(17 * 2**20)}),
        *({"serial": serial, "promise": NEVER} for serial in (1, 10**9, 2**63)),
        *({"tag": b"n", "body": np.array([x]).tobytes()} for x in (np.nan, np.inf, 1e120)),
        {"tag": b"n", "body": b"odd"},
    ):
        yield packed(fields, **changes)


@given(st.tuples(st.binary(), st.binary(), st.binary()), st.booleans(), st.integers(0, NEVER))
def test_a_frame_survives_the_wire(payload, long, time):
    parts = payload[0], payload[1] + bytes(LONG_BODY * long), payload[2]
    frame = Frame(3, 7, time, NEVER, Payload(*parts), 32 + sum(map(len, parts)))
    first, body = encode(frame)
    assert decode(first, lambda: body, 2**20) == frame


@settings(max_examples=300)
@given(st.binary() | st.lists(values, min_size=6, max_size=8).map(msgpack.packb))
def test_the_decoder_gives_a_typed_frame_or_bad_frame(data):
    with contextlib.suppress(BadFrame):
        frame = decode(data, lambda: None, 1000)
        assert set(map(type, (frame.sender, frame.serial, frame.sent, frame.promise))) == {int}
        assert frame.payload is None or set(map(type, astuple(frame.payload))) == {bytes}


@given(st.lists(st.floats(), max_size=20))
def test_a_short_body_is_bounded_if_every_number_is(numbers):
    expected = all(abs(number) < 2.0**321 for number in numbers)
    assert is_bounded(np.array(numbers).tobytes()) == expected


@settings(max_examples=200)
@given(st.sampled_from(FIELDS), values)
def test_no_change_to_one_field_makes_a_driver_fail(field, value):
    driver, fields = waiting_driver()
    accept(driver, packed(fields, **{field: value}), lambda: None)
    assert driver.bad_frames + len(driver.links[0].frames) == 2
    for _ in range(3):
        assert driver.step()


@settings(max_examples=200)
@given(st.sampled_from(["<f8", "|O", "<U1", "f8,f8", "<f99"]) | values, values, st.binary())
def test_a_broadcast_array_is_finite_numbers_or_a_bad_frame(dtype, shape, data):
    for guess in (shape, [len(data) // 8]):
        with contextlib.suppress(BadFrame):
            array = msgpack.ExtType(1, msgpack.packb((dtype, guess, data)))
            assert np.isfinite(unpack_object(msgpack.packb(array))).all()


@pytest.mark.parametrize("pacing", ["sync", "async"])
def test_each_bad_frame_is_counted_and_leaves_room_for_the_right_one(pacing):
    driver, fields = waiting_driver(pacing=pacing)
    for count, frame in enumerate(junk(fields), 1):
        accept(driver, frame, lambda: None)
        assert (driver.bad_frames, len(driver.links[0].frames)) == (count, 1), frame[:60]
    accept(driver, packed(fields), lambda: None)
    assert len(driver.links[0].frames) == 2


@pytest.mark.parametrize("case", ["repeated", "before its promise"])
def test_a_frame_that_only_its_link_can_tell_from_a_good_one(case):
    driver, fields = waiting_driver()
    changes = {
        "repeated": {"serial": fields[1] - 1},
        "before its promise": {"sent": 0},
    }
    accept(driver, packed(fields, **changes[case]), lambda: None)
    assert (driver.bad_frames, len(driver.links[0].frames)) == (1, 1)


def test_a_frame_lost_below_the_emulation_is_an_error_on_the_virtual_clock():
    driver, fields = waiting_driver()
    with pytest.raises(BrokenLink):
        accept(driver, packed(fields, serial=fields[1] + 1), lambda: None)


def test_a_frame_from_the_far_future_is_dropped_on_the_wall_clock():
    drivers, _ = drivers_of(lambda: 0, clock="wall", **RING)
    fields = msgpack.unpackb(encode(drivers[0].step())[0])
    accept(drivers[1], packed(fields, sent=10**15, promise=10**15), lambda: None)
    assert (drivers[1].bad_frames, drivers[1].links[0].sent) == (1, 0)


@pytest.mark.parametrize(
    "rows",
    [
        *(b"\xc1", msgpack.packb([1]), msgpack.packb({"0": b""}), pack_records({0: b"\xff"})),
        *(
            pack_records({0: pack_row(10**6, MixingRow(*row))})
            for row in [
                ((1, 2), (1, 1)),
                ((2, 0), (1, 1)),
                ((0, 0, 2), (1, 1, 1)),
                ((), ()),
                ((0, 2), (2,)),
                ((0, 2), (1, -1)),
                ((0, 2), (1, float("nan"))),
                ((0, "2"), (1, 1)),
                (b"\0\2", (1, 1)),
            ]
        ),
    ],
)
def test_bad_rows_never_reach_the_map(rows):
    bench = Bench(TRIANGLE).run(30)
    bench.agents[1].receive(0, bench.terms, bench.now, Payload(rows=rows))
    assert bench.agents[1].bad_frames == 1
    assert len(bench.run(30).epochs[1]) == 1


def test_a_body_of_the_wrong_length_does_not_touch_its_channel():
    bench = Bench(TRIANGLE).run(30)
    tag, body, _ = astuple(bench.sent[0][-1])
    for wrong in (body[:-8], body + bytes(8), b""):
        bench.agents[1].receive(0, bench.terms, 10**9, Payload(tag, wrong))
    assert bench.agents[1].bad_frames == 3
    assert bench.run(500).error([0, 1, 2]) < 1e-12


@pytest.mark.parametrize("clock", ["virtual", "wall"])
@pytest.mark.slow
def test_a_run_converges_through_junk_sent_to_a_real_inbox(clock, monkeypatch):
    frames, launcher = list(junk(waiting_driver()[1])), os.getpid()

    @protocol(tolerates_loss=True, matrix="W", separable=True)
    async def littering(node):
        if node.id == 0 and os.getpid() != launcher and not node.x0.any():
            [inbox] = Path(temp).glob("netemu-*/1")
            with zmq.Context() as context, context.socket(zmq.PUSH) as socket:
                socket.connect(f"ipc://{inbox}")
                for frame in frames:
                    socket.send(frame)
        async for x in PROTOCOLS["dsgt"](node):
            yield x

    usual = RING | {"protocol": littering, "loss": 0.1, "iterations": 600, "step": 0.2}
    with tempfile.TemporaryDirectory() as temp:
        monkeypatch.setattr(tempfile, "tempdir", temp)
        result = run(engine="processes", clock=clock, **usual)
    assert result.summary["bad_frames"] == len(frames)
    assert_reaches_optimum(result, 1e-8 if clock == "virtual" else 1e-3)
    if clock == "virtual":
        assert_same_bits(result, run(**usual))
