import msgspec
import pytest

from tonegraph.stream.replay.decoder import read_audio


@pytest.fixture(scope="session")
def speech(demo_clip):
    """Two synthetic voices that take three turns each, at 16 kHz."""
    return read_audio(demo_clip)


@pytest.fixture(scope="session")
def hear(monitor):
    """The events of some blocks, through a fresh stream."""

    def hear(*blocks, kind=None, **options):
        stream = monitor.stream(session="test", **options)
        events = [event for block in blocks for event in stream.push(block)] + stream.flush()
        return [event for event in events if kind in (None, event.type)]

    return hear


@pytest.fixture(scope="session")
def assert_same():
    """Events must be equal but for float rounding."""

    def leaves(value):
        if isinstance(value, dict | list):
            return [
                leaf
                for item in (value.values() if isinstance(value, dict) else value)
                for leaf in leaves(item)
            ]
        return [value]

    def assert_same(these, those, tolerance=2e-3):
        assert [event.type for event in these] == [event.type for event in those]
        for one, other in zip(these, those, strict=True):
            expected = pytest.approx(leaves(msgspec.to_builtins(other)), abs=tolerance)
            assert leaves(msgspec.to_builtins(one)) == expected

    return assert_same
