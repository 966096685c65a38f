"""What the benchmarks that need the corpora share: their arguments, and Markdown tables."""

import argparse
import os
from pathlib import Path


def parser(description):
    arguments = argparse.ArgumentParser(description=description.splitlines()[0])
    arguments.add_argument("data", type=Path, help="the folder of corpora that docs/model-card.md describes")
    arguments.add_argument("--model", default="default")
    return arguments


def header(*names):
    print()
    row(*names)
    row(*["---"] * len(names))


def row(*cells):
    print("|", " | ".join(f"{c:.1f}" if isinstance(c, float) else str(c) for c in cells), "|", flush=True)


def resident_mb():
    """This process's memory now. Linux only."""
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 2**20
