"""What a command costs, start-up included. Needs POSIX."""

import subprocess
import sys
from typing import NamedTuple

# A child's peak memory starts from its parent's, so a small process stands between us and the command.
_LAUNCHER = """
import resource, subprocess, sys, time
began = time.perf_counter()
status = subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL).returncode
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
megabytes = usage.ru_maxrss / 2 ** (20 if sys.platform == "darwin" else 10)
print(time.perf_counter() - began, usage.ru_utime + usage.ru_stime, megabytes)
sys.exit(status)
"""
TONEGRAPH = (sys.executable, "-m", "tonegraph.cli")


class Usage(NamedTuple):
    wall_s: float
    cpu_s: float
    peak_mb: float


def usage_of(*command, **options):
    """Run the command, with `subprocess.run`'s options. A failure ends the benchmark with its message."""
    run = subprocess.run(
        [sys.executable, "-c", _LAUNCHER, *map(str, command)], capture_output=True, **options
    )
    if run.returncode:
        sys.exit(run.stderr.decode())
    return Usage(*map(float, run.stdout.split()))
