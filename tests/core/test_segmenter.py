from hypothesis import given
from hypothesis import strategies as st

from tonegraph.core.conditioning import CHUNK
from tonegraph.core.segmenter import MAX_HOPS, Segmenter
from tonegraph.core.timing import HOP

stretches = st.lists(st.tuples(st.sampled_from([0.0, 0.4, 0.9]), st.integers(1, 300)), max_size=12)


def runs(probabilities, step=10**6):
    """Each run as start -> (hops, end)."""
    segmenter, pieces, found = Segmenter(), [], {}
    for first in range(0, len(probabilities), step):
        block = probabilities[first : first + step]
        pieces += segmenter.push(block, (first + len(block)) * CHUNK)
    for piece in pieces + segmenter.flush():
        found[piece.start] = found.get(piece.start, ([], None))[0] + piece.hops, piece.end
    return found


def test_a_run_has_pre_roll_and_ends_with_its_speech():
    ((start, (_, end)),) = runs([0] * 30 + [0.9] * 40 + [0] * 30).items()
    assert (start, end) == (30 * CHUNK - 1280, 70 * CHUNK)


def test_a_click_is_no_run_and_a_short_pause_ends_none():
    assert runs([0] * 30 + [0.9] * 3 + [0] * 30) == {}
    assert len(runs([0.9] * 30 + [0] * 6 + [0.9] * 30)) == 1


def test_a_monologue_is_cut_and_loses_no_hop():
    found = runs([0.9] * 1000)
    assert [hop for hops, _ in found.values() for hop in hops] == list(range(1000 * CHUNK // HOP))
    assert len(found) == 4


@given(stretches, st.integers(1, 50))
def test_runs_are_ended_bounded_disjoint_and_independent_of_block_size(parts, step):
    probabilities = [value for value, count in parts for _ in range(count)]
    found = runs(probabilities)
    assert found == runs(probabilities, step)
    assert all(0 < len(hops) <= MAX_HOPS and start < end for start, (hops, end) in found.items())
    every_hop = [hop for hops, _ in found.values() for hop in hops]
    assert every_hop == sorted(set(every_hop))
