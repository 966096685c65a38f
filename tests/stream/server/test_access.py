import pytest
from aiohttp import web
from aiohttp.test_utils import make_mocked_request
from websockets.exceptions import InvalidStatus

from support.server import twilio_signature
from tonegraph.stream.server.access import Access

PATHS = ["/", "/overlay", "/v1/events", "/v1/stream", "/v1/analyse", "/v1/twilio", "/metrics", "/healthz"]


def status(access, path, **headers):
    headers = {"Host": "127.0.0.1:8765"} | {name.replace("_", "-"): value for name, value in headers.items()}
    try:
        access.check(make_mocked_request("GET", path, headers))
    except web.HTTPException as refusal:
        return refusal.status
    return 200


def needing_token(access, **headers):
    return [path for path in PATHS if status(access, path, **headers) == 401]


def test_loopback_needs_the_token_only_to_read_others_sessions():
    assert needing_token(Access("t")) == ["/", "/overlay", "/v1/events"]
    assert needing_token(Access("t"), Authorization="Bearer t") == []
    assert [status(Access("t"), f"/?token={token}") for token in ("t", "", "T", "%C3%A9")] == [
        200,
        *[401] * 3,
    ]


@pytest.mark.parametrize(
    ("access", "headers"),
    [
        (Access("t", "0.0.0.0"), {}),
        (Access("t", public_urls=["https://calls.example"]), {"Host": "calls.example"}),
        (Access("t"), {"X_Forwarded_For": "192.0.2.7"}),
        (Access("t", always_token=True), {}),
    ],
    ids=["any address", "named proxy", "unnamed proxy", "--web"],
)
def test_beyond_loopback_all_but_the_health_check_needs_it(access, headers):
    assert needing_token(access, **headers) == PATHS[:-1]


@pytest.mark.parametrize("bound", ["127.0.0.1", "0.0.0.0"])
@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "other.example:8765"},
        {"Host": "localhost.other.example"},
        {"Host": "[bad"},
        {"Origin": "https://other.example"},
        {"Origin": "http://127.0.0.1:3000"},
        {"Origin": "null"},
    ],
)
def test_another_site_is_refused_even_with_the_token(bound, headers):
    assert status(Access("t", bound), "/v1/stream?token=t", **headers) == 403


def test_twilio_signs_the_public_url_and_not_what_the_proxy_forwards():
    access = Access("t", public_urls=["https://calls.example:8443/tone/"], twilio_token="12345")
    verdicts = {
        "wss://calls.example:8443/tone/v1/twilio": 200,
        "wss://calls.example/tone/v1/twilio/": 200,
        "wss://127.0.0.1:8765/v1/twilio": 403,
    }
    assert {
        url: status(access, "/v1/twilio", **twilio_signature(url, "12345")) for url in verdicts
    } == verdicts


def test_the_running_server_applies_these_rules(server):
    assert [server.request(path).status for path in ("/healthz", "/", "/overlay")] == [200, 401, 401]
    page = server.request(f"/?token={server.token}")
    assert page.status == 200 and page.headers["Referrer-Policy"] == "no-referrer"
    for path, headers, refusal in (("/v1/events", {}, "401"), ("/v1/stream", {"Origin": "null"}, "403")):
        with pytest.raises(InvalidStatus, match=refusal):
            server.connect(path, headers)
    preflight = server.request("/v1/analyse", None, {"Origin": "http://localhost:8000"}, "OPTIONS")
    assert (preflight.status, preflight.headers["Access-Control-Allow-Origin"]) == (
        204,
        "http://localhost:8000",
    )
