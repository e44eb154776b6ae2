"""Connections that wait for another request, to spare it the handshakes. All clients of a process share them."""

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

# No request is sent twice, so a connection must be given up before its server closes it. Some do after 5 seconds.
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


# By process id. After a fork, one could read the answer to another's check, and some servers fork with no hooks.
_pools: dict[int, _Pool] = {}


def _own_pool() -> _Pool:
    pid = os.getpid()
    for other in _pools.copy().keys() - {pid}:
        _close(_pools.pop(other, None))
    return _pools.setdefault(pid, _Pool([], threading.Lock()))


@functools.cache
def _tls() -> ssl.SSLContext:
    return ssl.create_default_context()


def _is_silent(connection: http.client.HTTPConnection) -> bool:
    """False if the server has closed it, or has sent what nobody asked for."""
    connection.sock.settimeout(0)
    try:
        connection.sock.recv(1)
    except OSError as error:
        return isinstance(error, BlockingIOError | ssl.SSLWantReadError)
    return False


def _take_idle(origin: _Origin) -> http.client.HTTPConnection | None:
    idle, lock = _own_pool()
    with lock:
        # The wall clock also counts the time for which the machine slept.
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
        # The certificate is still the worker's, and the proxy sees nothing of the request.
        connection.set_tunnel(address.hostname or "", address.port or 443, proxy.headers)
    return connection


def connect(address: SplitResult, proxy: Proxy | None, timeout: float) -> http.client.HTTPConnection:
    """The caller must `keep` it or close it."""
    while connection := _take_idle((address.scheme, address.netloc, proxy)):
        if _is_silent(connection):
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
    """For one whose reply has been read to its end."""
    idle, lock = _own_pool()
    with lock:
        idle.append(_Idle((address.scheme, address.netloc, proxy), connection, time.time()))


def _close(pool: _Pool | None) -> None:
    while pool and pool.idle:
        pool.idle.pop().connection.close()


atexit.register(lambda: _close(_own_pool()))
