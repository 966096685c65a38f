from msgspec.structs import replace
from websockets.sync.client import connect

from support.server import receive, until, until_closed
from tonegraph.cli.web_outlet import Page


def test_a_reader_that_stops_reading_is_closed_and_holds_up_no_other(status):
    with Page(0) as page:
        url = page.link.replace("http", "ws").replace("/?", "/v1/events?history=true&")
        with connect(url, proxy=None, max_queue=1) as stalled, connect(url, proxy=None) as reader:
            until(stalled, type="caught_up"), until(reader, type="caught_up")
            for seq in range(100):
                page.send([replace(status(seq), message="x" * 500_000)])
                assert receive(reader)["seq"] == seq
            events, code, reason = until_closed(stalled)
    assert [event["seq"] for event in events] == list(range(len(events)))
    assert code == 1008 and "unread" in reason
