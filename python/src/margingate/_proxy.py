"""Chooses the proxy for an address, from the environment variables."""

import base64
import ipaddress
import socket
import urllib.request
from contextlib import suppress
from dataclasses import dataclass, field
from urllib.parse import SplitResult, unquote, urlsplit

from ._error import GateError


@dataclass(frozen=True)
class Proxy:
    host: str
    port: int
    authorization: str | None = field(repr=False)

    @property
    def headers(self) -> dict[str, str]:
        return {"proxy-authorization": self.authorization} if self.authorization else {}


def _is_exempt(address: SplitResult, no_proxy: str) -> bool:
    """Whether to skip the proxy. Loopback skips it, since a proxy would see the key and reach its own machine."""
    host = (address.hostname or "").rstrip(".")
    entries = no_proxy.lower().replace(",", " ").split()
    if f".{host}".endswith(".localhost") or "*" in entries:
        return True
    with suppress(OSError):
        # The resolver also takes short forms, such as 127.1.
        host = socket.inet_ntoa(socket.inet_aton(host.removeprefix("::ffff:")))
    try:
        ip = ipaddress.ip_address(host)
    except ValueError:
        port = address.port or (443 if address.scheme == "https" else 80)
        names = [entry.lstrip("*.") for entry in entries]
        return any(f".{own}".endswith(f".{name}") for name in names for own in (host, f"{host}:{port}"))
    for entry in entries:
        with suppress(ValueError):
            if entry == address.netloc or ip in ipaddress.ip_network(entry.strip("[]"), strict=False):
                return True
    return ip.is_loopback or ip.is_unspecified


def proxy_for(address: SplitResult) -> Proxy | None:
    variables = urllib.request.getproxies_environment()
    url = variables.get(address.scheme)
    if not url or _is_exempt(address, variables.get("no", "")):
        return None
    # Suppress the parser's errors, which would quote the address and any password in it.
    with suppress(ValueError):
        parts = urlsplit(url if "://" in url else f"http://{url}")
        if parts.scheme == "http" and parts.hostname:
            login = f"{unquote(parts.username or '')}:{unquote(parts.password or '')}"
            basic = f"Basic {base64.b64encode(login.encode()).decode()}"
            return Proxy(parts.hostname, parts.port or 80, basic if "@" in parts.netloc else None)
    problem = f"expected an http:// address. To bypass the proxy, add {address.hostname} to NO_PROXY."
    raise GateError("InvalidArgument", f"{address.scheme.upper()}_PROXY: {problem}")
