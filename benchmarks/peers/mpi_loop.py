"""The hand-written loop on mpi4py, with buffers and non-blocking calls."""

import numpy as np
from mpi4py import MPI

from benchmarks.peers.task import Vector, read_task
from benchmarks.peers.tracking import track


def main() -> None:
    task, world = read_task(), MPI.COMM_WORLD
    before, after = (world.rank - 1) % world.size, (world.rank + 1) % world.size
    left, right = np.empty(2 * task.dimension), np.empty(2 * task.dimension)

    def swap(own: Vector) -> tuple[Vector, Vector]:
        receives = [world.Irecv(left, before), world.Irecv(right, after)]
        MPI.Request.Waitall([*receives, world.Isend(own, before), world.Isend(own, after)])
        return left, right

    track(task, world.rank, swap, world.Barrier)


if __name__ == "__main__":
    main()
