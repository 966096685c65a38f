"""The `tonegraph` command as live.py runs it: at 48 kHz, noting when each block of audio arrives.

Usage: python benchmarks/live_traced.py ARRIVALS.json live [OPTION...]
"""

import atexit
import json
import sys
import time
from pathlib import Path

from tonegraph.cli.app import main
from tonegraph.stream.live import portaudio
from tonegraph.stream.live.capture_buffer import Capture

RATE = 48_000
arrivals = []
open_input, write = portaudio.open_input, Capture.write


def open_at_rate(device, *arguments):
    """ALSA's PulseAudio device reports 44.1 kHz, whatever the server's rate."""
    return open_input(device._replace(sample_rate=RATE), *arguments)


def traced_write(capture, block, *arguments):
    arrivals.append((len(block), time.time()))
    write(capture, block, *arguments)


portaudio.open_input, Capture.write = open_at_rate, traced_write
trace = Path(sys.argv.pop(1))
atexit.register(lambda: trace.write_text(json.dumps(arrivals)))
main()
