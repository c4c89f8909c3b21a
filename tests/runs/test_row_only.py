"""On real sockets, with a tap on every link: agents learn from their inboxes alone."""

import asyncio
import inspect
import pickle
import tempfile
import time
from collections import Counter

import cloudpickle
import msgpack
import networkx as nx
import numpy as np
import pytest
import zmq
import zmq.asyncio

from netemu import protocol
from netemu.driver.reports import Ended, Sample
from netemu.engines.node import serve
from netemu.prepare import make_plan
from netemu.scenario.load import load_scenario
from netemu.transport.endpoints import Endpoints
from netemu.transport.messages import Acknowledge, Ready, Start, Stop, decode_message, encode_order

EDGES = [(0, 1), (1, 2), (2, 3), (3, 0), (0, 2), (1, 3)]


@protocol(tolerates_loss=True)
async def show_row(node):
    row = np.array([node.row.get(agent, 0) for agent in range(4)])
    while True:
        await node.average(row)
        yield row


@pytest.fixture
def bundles(tmp_path):
    (tmp_path / "graph.edges").write_text("".join(f"{a} {b}\n" for a, b in EDGES))
    settings = {"topology": tmp_path / "graph.edges", "protocol": show_row, "dimension": 4}
    settings |= {"step": 1, "iterations": 30, "pacing": "async"}
    return make_plan(load_scenario(None, settings)).bundles


async def run_tapped(bundles, muted=()):
    """Return each agent's last x, and how many frames each inbox got from each sender."""
    context, seen, x = zmq.asyncio.Context(), Counter(), {}

    async def tap(receiver, outside, inside):
        while True:
            fields = msgpack.unpackb(await outside.recv())
            seen[fields[0], receiver] += 1
            if (fields[0], receiver) in muted:
                fields[4:] = None, b"", b""  # all that is left is the driver's promise
            await inside.send(msgpack.packb(fields))

    with tempfile.TemporaryDirectory() as folder:
        at = f"ipc://{folder}/"
        observer = context.socket(zmq.ROUTER)
        observer.bind(f"{at}observer")
        taps, nodes = [], []
        for i, bundle in enumerate(bundles):
            outside, inside = context.socket(zmq.PULL), context.socket(zmq.PUSH)
            outside.bind(f"{at}tap{i}")
            inside.connect(f"{at}{i}")
            taps.append(asyncio.create_task(tap(i, outside, inside)))
            endpoints = Endpoints(
                f"{at}{i}", {j: f"{at}tap{j}" for j in bundle.listeners}, f"{at}observer"
            )
            nodes.append(asyncio.create_task(serve(bundle, endpoints)))
        routes, ended = [], 0
        while ended < len(bundles):
            route, *parts = await observer.recv_multipart()
            report = decode_message(parts)
            if isinstance(report, Ready):
                routes.append(route)
                await observer.send_multipart((route, encode_order(Start(time.time_ns(), 0))))
            elif isinstance(report, Sample):
                x[report.agent] = np.frombuffer(report.x)
            elif isinstance(report, Ended):
                assert report.how == "finished", report
                await observer.send_multipart((route, encode_order(Acknowledge())))
                ended += 1
        for route in routes:
            await observer.send_multipart((route, encode_order(Stop())))
        await asyncio.gather(*nodes)
        for task in taps:
            task.cancel()
        context.destroy(0)
    return np.array([x[i] for i in range(len(bundles))]), seen


async def test_frames_follow_the_edges_and_rows_count_their_senders(bundles):
    rows, seen = await run_tapped(bundles)
    assert sorted(seen) == sorted(EDGES)
    expected = [[1 / 2, 0, 0, 1 / 2], [1 / 2, 1 / 2, 0, 0], [1 / 3] * 3 + [0], [0] + [1 / 3] * 3]
    np.testing.assert_allclose(rows, expected)


async def test_a_link_that_is_in_the_graph_but_delivers_nothing_is_not_in_the_row(bundles):
    rows, _ = await run_tapped(bundles, muted={(0, 2)})
    np.testing.assert_allclose(rows[2], [0, 1 / 2, 1 / 2, 0])


# Whatever form a leak of the graph takes, it makes what an agent is told depend on the graph. So
# these tests change the graph, and compare everything that can be reached from an agent's Setup.
SIX = [(0, 1), (1, 2), (2, 3), (3, 4), (4, 5), (5, 0), (1, 4), (3, 1)]
WAYS = [{}, {"loss": 0.2}, {"protocol": "push-pull"}, {"protocol": "dsgt"}, {"protocol": "frsd"}]


def flat(x, agent):
    return 0.0, np.zeros_like(x)


def plan_on(edges, settings):
    graph = nx.DiGraph()
    graph.add_nodes_from(range(1 + max(map(max, edges))))
    graph.add_edges_from(edges)
    given = {"topology": graph, "problem": flat, "parameters": 2, "step": 0.1} | settings
    return make_plan(load_scenario(None, given)).bundles


def contents(value, but=()):
    """Each attribute pickled: fields, properties, those of its class, and closures with them."""
    names = [name for name in dir(value) if not name.startswith("__") and name not in but]
    parts = {name: getattr(value, name) for name in names}
    return {name: cloudpickle.dumps(p) for name, p in parts.items() if not inspect.ismethod(p)}


def renumbered(edges, numbers):
    return [(numbers[sender], numbers[receiver]) for sender, receiver in edges]


@pytest.mark.parametrize("settings", WAYS)
def test_what_an_agent_is_told_is_the_same_however_the_graph_is_numbered(settings):
    told = [contents(bundle.setup) for bundle in plan_on(SIX, settings)]
    for numbers in ([5, 4, 3, 2, 1, 0], [2, 0, 4, 1, 5, 3]):
        others = plan_on(renumbered(SIX, numbers), settings)
        assert [contents(bundle.setup) for bundle in others] == told


@pytest.mark.parametrize("settings", WAYS)
def test_another_graph_changes_only_the_times_of_discovery(settings):
    """T₀ reveals the diameter. These are a few plain numbers, which no numbering changes."""

    def told(edges):
        setup = plan_on(edges, settings)[0].setup
        assert all(isinstance(v, int | str | None) for v in vars(setup.discovery).values())
        return contents(setup, but=["discovery", "objective"])

    assert told(SIX) == told(EDGES) == told([*SIX, (0, 3), (2, 5)])


@pytest.mark.parametrize("settings", WAYS)
def test_a_drivers_bundle_shows_only_its_own_links(settings):
    first = plan_on(SIX, settings)[0]
    told = contents(first)
    far_ones_swapped = renumbered(SIX, [0, 1, 4, 2, 3, 5])
    assert contents(plan_on(far_ones_swapped, settings)[0]) == told


def test_what_an_agent_is_told_does_not_depend_on_its_place_in_the_graph(bundles):
    told = [contents(bundle.setup, but=["id", "objective"]) for bundle in bundles]
    assert told == told[:1] * len(bundles)


def test_a_bundle_holds_only_its_own_rows():
    features = np.random.default_rng(0).normal(size=(40, 3))
    settings = {"topology": "ring:4", "problem": "least-squares", "split": "order", "step": 0.1}
    plan = make_plan(load_scenario(None, settings | {"data": (features, np.arange(40.0))}))
    for i, bundle in enumerate(plan.bundles):
        stored = cloudpickle.dumps(bundle, pickle.HIGHEST_PROTOCOL)
        held = [r for r, row in enumerate(features) if row[0].tobytes() in stored]
        assert held == list(range(10 * i, 10 * i + 10))
