"""One command a file. Each imports what it needs when it runs, which keeps `--help` quick."""

import time

LAUNCHED = time.perf_counter()
