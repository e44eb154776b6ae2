"""A pool of idle connections, which saves repeated handshakes. All the clients in a process share it."""

import atexit
import functools
import http.client
import os
import ssl
import threading
import time
from typing import NamedTuple
from urllib.parse import SplitResult

from ._proxy import Proxy

# Requests are never retried, so drop an idle connection before the server does. Some servers wait only 5 seconds.
IDLE_S = 4


_Origin = tuple[str, str, Proxy | None]


class _Idle(NamedTuple):
    origin: _Origin
    connection: http.client.HTTPConnection
    since: float


class _Pool(NamedTuple):
    # Oldest first.
    idle: list[_Idle]
    lock: threading.Lock


# Keyed by process id, so that a forked process never shares a connection and reads another process's reply. Fork hooks
# are not enough, because some servers fork without running them.
_pools: dict[int, _Pool] = {}


def _own_pool() -> _Pool:
    pid = os.getpid()
    for other in _pools.copy().keys() - {pid}:
        _close(_pools.pop(other, None))
    return _pools.setdefault(pid, _Pool([], threading.Lock()))


@functools.cache
def _tls() -> ssl.SSLContext:
    return ssl.create_default_context()


def _is_reusable(connection: http.client.HTTPConnection) -> bool:
    """False if the server has closed the connection, or has sent unexpected data."""
    connection.sock.settimeout(0)
    try:
        connection.sock.recv(1)
    except OSError as error:
        return isinstance(error, BlockingIOError | ssl.SSLWantReadError)
    return False


def _take_idle(origin: _Origin) -> http.client.HTTPConnection | None:
    idle, lock = _own_pool()
    with lock:
        # Use the wall clock, because the monotonic clock stops while a machine sleeps.
        while idle and not 0 <= time.time() - idle[0].since < IDLE_S:
            idle.pop(0).connection.close()
        found = [at for at, each in enumerate(idle) if each.origin == origin]
        return idle.pop(found[-1]).connection if found else None


def _unopened(address: SplitResult, proxy: Proxy | None, timeout: float) -> http.client.HTTPConnection:
    host, port = (proxy.host, proxy.port) if proxy else (address.netloc, None)
    if address.scheme == "http":
        return http.client.HTTPConnection(host, port, timeout=timeout)
    connection = http.client.HTTPSConnection(host, port, timeout=timeout, context=_tls())
    if proxy:
        # TLS runs through the tunnel to the worker, so the proxy cannot read the request.
        connection.set_tunnel(address.hostname or "", address.port or 443, proxy.headers)
    return connection


def connect(address: SplitResult, proxy: Proxy | None, timeout: float) -> http.client.HTTPConnection:
    """Returns an idle or new connection. The caller must `keep` it or close it."""
    while connection := _take_idle((address.scheme, address.netloc, proxy)):
        if _is_reusable(connection):
            connection.sock.settimeout(timeout)
            return connection
        connection.close()
    connection = _unopened(address, proxy, timeout)
    try:
        connection.connect()
    except BaseException:
        connection.close()
        raise
    return connection


def keep(address: SplitResult, proxy: Proxy | None, connection: http.client.HTTPConnection) -> None:
    """Returns a connection to the pool. Its last reply must have been read to the end."""
    idle, lock = _own_pool()
    with lock:
        idle.append(_Idle((address.scheme, address.netloc, proxy), connection, time.time()))


def _close(pool: _Pool | None) -> None:
    while pool and pool.idle:
        pool.idle.pop().connection.close()


atexit.register(lambda: _close(_own_pool()))
