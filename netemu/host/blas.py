"""One BLAS thread for as long as any run of this process needs it, so that its bits repeat.

OpenBLAS on pthreads has one limit for the whole process, and runs on several threads may end in any
order. So only the last to end gives its threads back.
"""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from threadpoolctl import ThreadpoolController


class _Limit:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._holders = 0
        self._restorations = ExitStack()

    @contextmanager
    def held(self) -> Iterator[None]:
        pools = ThreadpoolController()
        shared = pools.select(threading_layer="pthreads")
        paths = [
            pool.filepath for pool in pools.lib_controllers if pool not in shared.lib_controllers
        ]
        own = ExitStack()
        with self._lock:
            self._restorations.callback(shared.limit(limits=1).restore_original_limits)
            own.enter_context(pools.select(filepath=paths).limit(limits=1))
            self._holders += 1
        try:
            yield
        finally:
            # threadpoolctl heeds one thread at a time, until that leaves its last `with` block.
            with self._lock, own:
                self._holders -= 1
                if not self._holders:
                    self._restorations.close()


one_thread = _Limit().held
"""Limits the libraries that are loaded by the time of the call."""
