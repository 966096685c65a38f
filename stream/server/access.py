"""Who may make a request: its Host, its Origin, and its token or Twilio's signature."""

import base64
import hmac
import ipaddress
import socket
from collections.abc import Sequence
from urllib.parse import urlsplit

from aiohttp import web

from ...core.errors import TonegraphError

TWILIO = "/v1/twilio"
# These show nobody else's session, so programs on this machine may use them without the token.
_OPEN_ON_LOOPBACK = {"/v1/stream", "/v1/analyse", "/metrics", TWILIO}
_PROXY_HEADERS = ("Forwarded", "X-Forwarded-For", "X-Forwarded-Host", "X-Forwarded-Proto", "X-Real-IP")
_DEFAULT_PORTS = {"http": 80, "https": 443}


class Access:
    """`public_urls` are the names that others reach the server by; `origins` other sites that may use it."""

    def __init__(
        self,
        token: str,
        host: str = "127.0.0.1",
        *,
        public_urls: Sequence[str] = (),
        origins: Sequence[str] = (),
        twilio_token: str | None = None,
        always_token: bool = False,
    ) -> None:
        self.token, self._twilio_token = token, twilio_token
        self.public_urls = [_site(url) + urlsplit(url.strip()).path.rstrip("/") for url in public_urls]
        self._origins = {_site(url) for url in (*origins, *public_urls)}
        self.exposed = not _is_loopback(host) or bool(public_urls)
        self._always_token = always_token or self.exposed
        self._names = {urlsplit(url).hostname for url in self.public_urls}
        if self.exposed:
            machine = socket.gethostname().lower()
            self._names |= {host.lower(), machine, f"{machine.removesuffix('.local')}.local"}

    def check(self, request: web.Request) -> None:
        """Raise the HTTP error that refuses the request, if any does."""
        path = request.path.rstrip("/") or "/"
        if path == TWILIO and self._twilio_token:
            # The signature covers the host, and no page can set its header.
            if not self._signed_by_twilio(request):
                raise web.HTTPForbidden(text="X-Twilio-Signature does not match; check --public-url\n")
            return
        # A load balancer's probe has no token, and any Host.
        if path == "/healthz" and self.exposed:
            return
        self._check_site(request)
        proxied = any(header in request.headers for header in _PROXY_HEADERS)
        is_open = path in _OPEN_ON_LOOPBACK and not (self._always_token or proxied)
        if is_open or path == "/healthz" or request.method == "OPTIONS":
            return
        scheme, _, bearer = request.headers.get("Authorization", "").partition(" ")
        offered = (request.query.get("token", ""), bearer.strip() if scheme.lower() == "bearer" else "")
        if not any(_same(text, self.token) for text in offered):
            remedy = "set TWILIO_AUTH_TOKEN" if path == TWILIO else "open the link that tonegraph printed"
            raise web.HTTPUnauthorized(
                text=f"the token is missing or wrong: {remedy}\n", headers={"WWW-Authenticate": "Bearer"}
            )

    def cors_headers(self, request: web.Request) -> dict[str, str]:
        """What lets the page of an allowed site read a reply."""
        origin = request.headers.get("Origin")
        if origin not in self._origins:
            return {}
        return {
            "Access-Control-Allow-Origin": origin,
            "Access-Control-Allow-Headers": "Authorization, Content-Type",
        }

    def _check_site(self, request: web.Request) -> None:
        host = request.headers.get("Host", "").lower()
        try:
            name = urlsplit(f"//{host}").hostname or ""
        except ValueError:
            name = ""
        # A site can point its own name at this machine (DNS rebinding), but cannot do so with an address.
        if not (name in self._names or _is_loopback(name) or (self.exposed and _address(name))):
            raise web.HTTPForbidden(text="this Host is not the server's: name it with --public-url\n")
        origin = request.headers.get("Origin")
        if origin is not None and origin.lower() not in {f"http://{host}", f"https://{host}", *self._origins}:
            raise web.HTTPForbidden(text="this Origin is another site's: name it with --allow-origin\n")

    def _signed_by_twilio(self, request: web.Request) -> bool:
        """HMAC-SHA1 of the wss:// URL. Twilio's docs say that it may add a slash, or drop the port."""
        assert self._twilio_token
        bases = [url.partition("://")[2] for url in self.public_urls] or [request.headers.get("Host", "")]
        offered = request.headers.get("X-Twilio-Signature", "")
        for base in bases:
            host, slash, prefix = base.partition("/")
            bare = host.rpartition(":")[0] if host.rpartition(":")[2].isdecimal() else host
            for authority in (host, bare):
                for ending in ("", "/"):
                    url = f"wss://{authority}{slash}{prefix}{TWILIO}{ending}".encode(errors="replace")
                    digest = hmac.digest(self._twilio_token.encode(), url, "sha1")
                    if _same(offered, base64.b64encode(digest).decode()):
                        return True
        return False


def _same(offered: str, secret: str) -> bool:
    return hmac.compare_digest(offered.encode(errors="replace"), secret.encode(errors="replace"))


def _address(name: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(name)
    except ValueError:
        return None


def _is_loopback(name: str) -> bool:
    address = _address(name)
    return name.lower() == "localhost" or (address is not None and address.is_loopback)


def _site(url: str) -> str:
    """The URL's origin, as a browser spells it."""
    try:
        parts = urlsplit(url.strip())
        scheme, port = parts.scheme.replace("ws", "http"), parts.port
        if scheme in _DEFAULT_PORTS and parts.hostname:
            name = f"[{parts.hostname}]" if ":" in parts.hostname else parts.hostname
            return f"{scheme}://{name}" + ("" if port in (None, _DEFAULT_PORTS[scheme]) else f":{port}")
    except ValueError:
        pass
    raise TonegraphError(f"{url!r} is not a site: write one like https://calls.example.com")
