"""The analysis clock. Time is an integer count of samples at `RATE`."""

RATE = 16_000
HOP = 3_200
HOP_S = HOP / RATE
# Models look back this many hops within an utterance: the 4 s window of Liu et al.
WINDOW_HOPS = 20

# The limits on any input.
MIN_RATE, MAX_RATE = 4_000, 768_000
MAX_CHANNELS = 64
