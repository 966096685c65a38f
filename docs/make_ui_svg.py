"""Draw docs/ui.svg: the screen of `tonegraph live` while it hears clips on the virtual microphone.

Usage: python docs/make_ui_svg.py [AUDIO...] [--at SECONDS]   (the default is the end of the demo clip)
"""

import argparse
import io
import math
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import soundfile
from rich.console import Console
from rich.terminal_theme import TerminalTheme
from rich.text import Text

from tonegraph.cli.ui.layout import Frame
from tonegraph.cli.ui.screen import KEYS, key_line
from tonegraph.cli.ui.state import Board
from tonegraph.stream.formats.read_log import decode_event
from tonegraph.stream.replay.decoder import read_audio

DOCS = Path(__file__).parent
sys.path.append(str(DOCS.parent / "tests"))
from support.virtual_mic import VirtualMic  # noqa: E402

RATE, WIDTH, HEIGHT = 48_000, 80, 24
THEME = TerminalTheme((22, 24, 29), (220, 223, 228), [(0, 0, 0)] * 8)
# rich's own template loads a font from the web.
TEMPLATE = """<svg viewBox="0 0 {width} {height}" xmlns="http://www.w3.org/2000/svg">
<style>
.{unique_id}-matrix {{ font: {char_height}px Menlo, "DejaVu Sans Mono", Consolas, monospace; }}
.{unique_id}-title {{ font: bold 18px sans-serif; }}
{styles}
</style>
<defs>{lines}</defs>
{chrome}
<g transform="translate({terminal_x}, {terminal_y})">
{backgrounds}
<g class="{unique_id}-matrix">{matrix}</g>
</g>
</svg>
"""


def live_events(clips):
    samples = np.concatenate([np.pad(read_audio(clip, RATE), (0, RATE // 4)) for clip in clips])
    with tempfile.TemporaryDirectory() as folder, VirtualMic() as mic:
        soundfile.write(wav := Path(folder) / "speech.wav", samples, RATE)
        options = ["--json", "--publish", "off", "--duration", len(samples) / RATE + 1]
        live = mic.spawn([sys.executable, "-m", "tonegraph.cli", "live", *options], stdout=subprocess.PIPE)
        first = live.stdout.readline()
        mic.play(wav)
        return [decode_event(line) for line in (first, *live.stdout)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("audio", nargs="*", default=[DOCS.parent / "cli" / "demo.opus"])
    parser.add_argument("--at", type=float, default=math.inf)
    arguments = parser.parse_args()
    events = live_events(arguments.audio)
    ends = [event.end for event in events if event.type == "update" and event.end <= arguments.at]
    board = Board()
    for event in events:
        board.take(event, 0.0)
        # A little before the end, while the voice is still loud.
        if event.type == "status" and event.time >= ends[-4]:
            break
    console = Console(record=True, file=io.StringIO(), width=WIDTH, color_system="truecolor")
    for line in Frame(board).draw(0.0, WIDTH, HEIGHT, [], key_line(KEYS)):
        console.print(Text.assemble(*line))
    console.save_svg(
        str(DOCS / "ui.svg"), title="tonegraph live", theme=THEME, code_format=TEMPLATE, unique_id="ui"
    )


if __name__ == "__main__":
    main()
