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

# No request is sent twice, so a connection must be given up before its server closes it. Some do after 5 seconds.
IDLE_S = 4


class _Idle(NamedTuple):
    origin: tuple[str, str]
    connection: http.client.HTTPConnection
    since: float


# Oldest first.
_idle: list[_Idle] = []
_lock = threading.Lock()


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


def _take_idle(origin: tuple[str, str]) -> http.client.HTTPConnection | None:
    with _lock:
        # The wall clock also counts the time for which the machine slept.
        while _idle and not 0 <= time.time() - _idle[0].since < IDLE_S:
            _idle.pop(0).connection.close()
        found = [at for at, idle in enumerate(_idle) if idle.origin == origin]
        return _idle.pop(found[-1]).connection if found else None


def connect(address: SplitResult, timeout: float) -> http.client.HTTPConnection:
    """The caller must `keep` it or close it."""
    while connection := _take_idle((address.scheme, address.netloc)):
        if _is_silent(connection):
            connection.sock.settimeout(timeout)
            return connection
        connection.close()
    connection = (
        http.client.HTTPSConnection(address.netloc, timeout=timeout, context=_tls())
        if address.scheme == "https"
        else http.client.HTTPConnection(address.netloc, timeout=timeout)
    )
    try:
        connection.connect()
    except BaseException:
        connection.close()
        raise
    return connection


def keep(address: SplitResult, connection: http.client.HTTPConnection) -> None:
    """For one whose reply has been read to its end."""
    with _lock:
        _idle.append(_Idle((address.scheme, address.netloc), connection, time.time()))


def _close_all() -> None:
    global _lock
    # After a fork, the thread that held it is gone.
    _lock = threading.Lock()
    while _idle:
        _idle.pop().connection.close()


atexit.register(_close_all)
if hasattr(os, "register_at_fork"):
    # On a shared connection, one process could read the answer to another's check.
    os.register_at_fork(after_in_child=_close_all)
