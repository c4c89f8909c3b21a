"""Bare pyzmq in forked processes: blocking sockets over ipc, and raw bytes.

The processes are scheduled as netemu's agents are.
After the task comes the name of the loop: track, gossip, or frames, which does no arithmetic.
"""

import multiprocessing
import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import zmq

from benchmarks.peers.task import Task, Vector, hand_back, make_gradient, read_task
from benchmarks.peers.tracking import Swap, track
from netemu.host.cores import share_cores

Barrier = Callable[[], object]
_LARGE = 2**16  # values, from which a frame is quicker shared than copied


def pass_round(task: Task, agent: int, swap: Swap, barrier: Barrier, *, mix: bool) -> None:
    """Exchange x with both neighbours each iteration, and average the three if `mix`."""
    x = np.random.default_rng(agent).standard_normal(task.dimension)
    barrier()
    began = time.time()
    for _ in range(task.iterations):
        left, right = swap(x)
        if mix:
            x = 0.5 * x + 0.25 * (left + right)
    hand_back(task, agent, began, x)


LOOPS: dict[str, Callable[[Task, int, Swap, Barrier], None]] = {
    "track": track,
    "gossip": partial(pass_round, mix=True),
    "frames": partial(pass_round, mix=False),
}


def be_agent(task: Task, agent: int, barrier: Barrier) -> None:
    """Connect to both neighbours, and run the loop that the command line names."""
    share_cores(agent, task.agents)
    context = zmq.Context()
    from_left, from_right = context.socket(zmq.PULL), context.socket(zmq.PULL)
    to_left, to_right = context.socket(zmq.PUSH), context.socket(zmq.PUSH)
    from_left.bind(f"ipc://{task.out}/{agent}-left")
    from_right.bind(f"ipc://{task.out}/{agent}-right")
    barrier()  # a connection made before its bind would wait to be retried
    to_left.connect(f"ipc://{task.out}/{(agent - 1) % task.agents}-right")
    to_right.connect(f"ipc://{task.out}/{(agent + 1) % task.agents}-left")
    copy = task.dimension < _LARGE

    def swap(own: Vector) -> tuple[Vector, Vector]:
        to_left.send(own.data, 0, copy=copy)
        to_right.send(own.data, 0, copy=copy)
        left: Any = from_left.recv(copy=copy)
        right: Any = from_right.recv(copy=copy)
        return np.frombuffer(left), np.frombuffer(right)

    LOOPS[sys.argv[2]](task, agent, swap, barrier)
    barrier()
    context.destroy(linger=0)


def main() -> None:
    task, fork = read_task(), multiprocessing.get_context("fork")
    make_gradient(task, 0)  # so that its imports come before the forks, and only once
    barrier = fork.Barrier(task.agents)
    agents = [
        fork.Process(target=be_agent, args=(task, i, barrier.wait)) for i in range(task.agents)
    ]
    for agent in agents:
        agent.start()
    for agent in agents:
        agent.join()
    sys.exit(any(agent.exitcode for agent in agents))


if __name__ == "__main__":
    main()
