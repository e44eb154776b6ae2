import os
import socket
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from margingate import GateError, _connections

from .stub import PATIENCE_S, decide


@pytest.fixture
def ports(stub):
    """Makes the stub keep its connections open. Returns the client's port for each request."""
    seen = []

    def script(handler):
        seen.append(handler.client_address[1])
        stub.last = handler.connection
        request = handler.read()
        handler.protocol_version, handler.close_connection = "HTTP/1.1", False
        if request["candidates"][0]["args"]["n"] == "slow":
            handler.hold()
            handler.close_connection = True
        else:
            handler.reply(decide(request))

    stub.script = script
    return seen


def check(stub, n, **options):
    request = {"gate": "g", "candidates": [{"name": "fill", "args": {"n": n}}]}
    return stub.client.check(request, **options)["action"]["args"]["n"]


def test_calls_in_a_row_share_a_connection(stub, ports):
    assert [check(stub, n) for n in range(3)] == [0, 1, 2]
    assert len(set(ports)) == 1


def test_concurrent_calls_get_their_own_answers(stub, ports):
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(lambda n: check(stub, n), range(100))) == list(range(100))
    assert len(ports) == 100
    assert len(set(ports)) <= 8


def test_one_that_the_server_has_closed_is_not_used(stub, ports):
    check(stub, 0)
    stub.last.shutdown(socket.SHUT_RDWR)
    assert check(stub, 1) == 1
    assert len(set(ports)) == 2


def test_nor_is_one_that_has_been_idle_too_long(stub, ports, monkeypatch):
    check(stub, 0)
    monkeypatch.setattr(_connections, "IDLE_S", 0)
    check(stub, 1)
    assert len(set(ports)) == 2


def test_nor_one_whose_answer_may_still_come(stub, ports):
    check(stub, 0)
    with pytest.raises(GateError) as raised:
        check(stub, "slow", timeout=0.2)
    assert raised.value.code == "Timeout"
    assert stub.hung_up.acquire(timeout=PATIENCE_S)
    assert check(stub, 1) == 1
    assert ports[0] == ports[1] != ports[2]


@pytest.mark.skipif(sys.platform == "win32", reason="it has no fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_process_opens_its_own(stub, ports):
    check(stub, 0)
    if (child := os.fork()) == 0:
        try:
            check(stub, 1)
        finally:
            os._exit(0)
    os.waitpid(child, 0)
    check(stub, 2)
    assert ports[0] == ports[2] != ports[1]


def test_even_after_a_fork_that_ran_no_hooks(stub, ports, monkeypatch):
    check(stub, 0)
    child = os.getpid() + 1
    monkeypatch.setattr(os, "getpid", lambda: child)
    check(stub, 1)
    assert len(set(ports)) == 2
