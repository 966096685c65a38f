import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from tonegraph.stream.pipeline.encodings import ENCODINGS
from tonegraph.stream.server.limits import INTERNAL
from tonegraph.stream.server.messages import Job
from tonegraph.stream.server.worker import Streams

OPTIONS = st.fixed_dictionaries(
    {
        "sample_rate": st.sampled_from([4_000, 8_000, 16_000, 22_050.5, 192_000]),
        "encoding": st.sampled_from(list(ENCODINGS)),
        "channels": st.integers(1, 8),
        "split_channels": st.booleans(),
        "speakers": st.sampled_from(["auto", "1", "64", "x"]),
    }
)
EXTREMES = np.array([np.nan, np.inf, -1, 1, 1e-45, 0], np.float32)
STEPS = st.tuples(
    st.sampled_from(["speech", "noise", "floats"]), st.integers(0, 60_000), st.sampled_from([0, 0.1, 6e5])
)


@given(OPTIONS, st.lists(STEPS, max_size=3))
def test_whatever_one_client_sends_the_others_events_stay_the_same(
    monitor, hear, assert_same, pcm, options, steps
):
    random, streams, good = np.random.default_rng(0), Streams(monitor, {}), pcm[:48_000]
    sources = {
        "speech": pcm[16_000:],
        "noise": random.bytes(60_000),
        "floats": random.choice(EXTREMES, 15_000).tobytes(),
    }
    other = [
        Job("other", options=options),
        *(Job("other", sources[kind][:size], lost_s=s) for kind, size, s in steps),
    ]
    other[-1].end, events = True, []
    for index in range(4):
        jobs = [
            Job("test", good[index * 12_000 :][:12_000], None if index else {}, end=index == 3),
            *other[:1],
        ]
        mine, *theirs = streams.run(jobs)
        events += mine.events
        assert not any(result.error and result.error[0] == INTERNAL for result in theirs)
        other = other[1:] if theirs and not theirs[0].done else []
    assert_same(events, hear(good))
    assert not streams.sessions
