import http.client
import re
import socket
import ssl
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, Literal, NamedTuple
from urllib.parse import SplitResult, urlsplit

from . import _connections
from ._error import GateError, timed_out
from ._json import from_wire
from ._proxy import Proxy, proxy_for
from ._waiting import Waiting

Method = Literal["GET", "POST", "PUT", "DELETE"]
Headers = Mapping[str, str] | Callable[[], Mapping[str, str]]

# Cloudflare rejects requests that have no user agent, or that have urllib's.
USER_AGENT = "margingate-python/0.1.0"
OWN_HEADERS = ("content-type", "content-length", "transfer-encoding", "host", "connection")
LONGEST_TIMEOUT_S = 2_000_000


class Reply(NamedTuple):
    status: int
    content_type: str
    text: str


def _address(url: object) -> SplitResult:
    # Suppress the parser's errors, which would quote the address and any password in it.
    with suppress(ValueError):
        if isinstance(url, str) and re.fullmatch("[!-~]+", url):
            parts = urlsplit(url)
            is_bare = "@" not in parts.netloc and not parts.query
            if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and is_bare:
                return parts._replace(path=parts.path.rstrip("/"), fragment="")
    raise GateError("InvalidArgument", "url: expected an http or https address in ASCII, with no credentials or query")


def checked_timeout(timeout: float) -> float:
    if isinstance(timeout, int | float) and timeout > 0:
        return min(timeout, LONGEST_TIMEOUT_S)
    raise GateError("InvalidArgument", "timeout: expected a positive number of seconds")


def _headers_with(key: str | None, more: Mapping[str, str]) -> dict[str, str]:
    """Validates headers here, because http.client's own error for a bad header would quote its secret value."""
    headers = {"user-agent": USER_AGENT}
    for given, value in more.items():
        if not (isinstance(given, str) and re.fullmatch(r"[\w!#$%&'*+.^`|~-]+", given, re.ASCII)):
            message = "headers: a header has an invalid name. Use only letters, digits and hyphens"
            raise GateError("InvalidArgument", message)
        name = given.lower()
        if name in OWN_HEADERS or (name == "authorization" and key is not None):
            raise GateError("InvalidArgument", f"headers.{name}: the client sets it, so remove it from your headers")
        if not (isinstance(value, str) and re.fullmatch("[\t -~]*", value)):
            raise GateError("InvalidArgument", f"headers.{name}: expected ASCII text, with no line breaks")
        headers[name] = value
    return headers if key is None else {**headers, "authorization": f"Bearer {key}"}


def _body_of(reply: Reply, route: str) -> Any:
    status = reply.status
    body: Any = reply.text
    if re.match(r"application/(problem\+)?json\b", reply.content_type, re.IGNORECASE):
        try:
            body = from_wire(reply.text)
        except (ValueError, RecursionError):
            body = ...
    if status == 200 and body is not ...:
        return body
    if status >= 400 and isinstance(body, dict) and all(isinstance(body.get(key), str) for key in ("code", "detail")):
        field = body.get("field")
        raise GateError(body["code"], body["detail"], status, field if isinstance(field, str) else None, body)
    what = "JSON that does not parse" if status == 200 else f"status {status}"
    hint = ", and redirects are not followed" if 300 <= status < 400 else ""
    remedy = "Check the worker's URL, and any proxy in front of the worker"
    raise GateError("UnexpectedReply", f"{route} was answered with {what}{hint}. {remedy}", status)


class _Exchange:
    """One request, on a connection that no other request is using. Another thread can abort it with `hang_up`."""

    def __init__(self, address: SplitResult, proxy: Proxy | None, timeout: float) -> None:
        self._address = address
        self._proxy = proxy
        self._timeout = timeout
        self._lock = threading.Lock()
        self._socket: socket.socket | None = None
        self._is_over = False

    def run(self, method: Method, path: str, body: bytes | None, headers: Mapping[str, str]) -> Reply:
        target = self._address.path + path
        if self._proxy and self._address.scheme == "http":
            target, headers = f"http://{self._address.netloc}{target}", {**self._proxy.headers, **headers}
        connection = _connections.connect(self._address, self._proxy, self._timeout)
        is_sent = is_reusable = False
        try:
            with self._lock:
                if self._is_over:
                    raise TimeoutError
                self._socket = connection.sock
            # A server may reject a large body before receiving all of it. Read that reply, so it is not mistaken for an
            # outage.
            with suppress(ConnectionError, ssl.SSLEOFError):
                connection.request(method, target, body, headers)
                is_sent = True
            with connection.getresponse() as reply:
                text = reply.read().decode(errors="replace")
                is_reusable = is_sent and reply.status == 200 and not reply.will_close
                return Reply(reply.status, reply.getheader("content-type", ""), text)
        finally:
            with self._lock:
                self._socket = None
                if is_reusable and not self._is_over:
                    _connections.keep(self._address, self._proxy, connection)
                else:
                    connection.close()

    def hang_up(self) -> None:
        with self._lock, suppress(OSError):
            self._is_over = True
            if self._socket:
                # Not SSLSocket.shutdown, which turns off encryption while the other thread may still be sending.
                socket.socket.shutdown(self._socket, socket.SHUT_RDWR)


class Transport:
    """Sends a request without retrying. Returns the body of a 200 reply, parsed if it is JSON and otherwise as text."""

    def __init__(self, url: str, key: str | None, headers: Headers, timeout: float) -> None:
        if key is not None and not (isinstance(key, str) and re.fullmatch("[!-~]+", key)):
            remedy = "If it comes from an environment variable, check that the variable is set"
            raise GateError("InvalidArgument", f"key: expected an API key, with no spaces or line breaks. {remedy}")
        self.timeout = checked_timeout(timeout)
        self._address = _address(url)
        self._proxy = proxy_for(self._address)
        # The key stays in a closure, so that a dump of this object's attributes shows no secret.
        self._headers: Callable[[], dict[str, str]] = lambda: _headers_with(
            key, headers() if callable(headers) else headers
        )
        if not callable(headers):
            self._headers()

    async def send(self, waiting: Waiting, method: Method, path: str, body: bytes | None, timeout: float | None) -> Any:
        if not re.fullmatch("/[!-~]*", path):
            raise GateError("InvalidArgument", 'path: expected it to start with "/", and to be percent-encoded')
        timeout = checked_timeout(self.timeout if timeout is None else timeout)
        base = self._address.geturl()
        route = f"{method} {base}{path}"
        exchange = _Exchange(self._address, self._proxy, timeout)

        def attempt() -> Reply:
            headers = self._headers() | ({"content-type": "application/json"} if body else {})
            try:
                return exchange.run(method, path, body, headers)
            except TimeoutError:
                raise timed_out(route, timeout) from None
            except (OSError, UnicodeError, http.client.HTTPException) as error:
                way = f" through the proxy {self._proxy.host}:{self._proxy.port}" if self._proxy else ""
                remedy = "Check the URL, and that the worker is running"
                raise GateError("Unreachable", f"{base} could not be reached{way}: {error}. {remedy}") from error

        # A socket's time-out applies to each read, and not to DNS lookup. This time-out covers the whole request.
        try:
            return _body_of(await waiting.call(route, attempt, timeout), route)
        finally:
            exchange.hang_up()
