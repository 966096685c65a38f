"""The `tonegraph` command as live.py runs it: noting when each block of audio arrives.

Usage: python benchmarks/live_traced.py ARRIVALS.json live [OPTION...]
"""

import atexit
import json
import sys
import time
from pathlib import Path

from tonegraph.cli.app import main
from tonegraph.stream.live.capture_buffer import Capture

arrivals = []
write = Capture.write


def traced_write(capture, block, arrived_at, overflowed):
    arrivals.append((len(block), arrived_at + time.time() - time.monotonic()))
    write(capture, block, arrived_at, overflowed)


Capture.write = traced_write
trace = Path(sys.argv.pop(1))
atexit.register(lambda: trace.write_text(json.dumps(arrivals)))
main()
