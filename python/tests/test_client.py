import array
import asyncio
import json
import math
import pickle
import time
import traceback
from contextlib import suppress

import pytest

from margingate import AsyncClient, Client, GateError

from .stub import KEY, PATIENCE_S, PENDING, decide


def request(**args):
    return {"gate": "g", "candidates": [{"name": "fill", "args": args}]}


def failure(call, *args, **kwargs):
    with pytest.raises(GateError) as caught:
        call(*args, **kwargs)
    return caught.value


def echoing(text):
    """A PASS whose argument is written as `text`."""
    reply = json.dumps(decide(request(n="HERE"))).replace('"HERE"', text).encode()
    return lambda handler: handler.read() and handler.reply(reply)


@pytest.mark.parametrize(("sent", "echo"), [(1.0, "1"), (1, "1.0"), (2.0**70 / 7, "168655945816773030000")])
def test_a_number_is_the_same_however_javascript_writes_it(stub, sent, echo):
    stub.script = echoing(echo)
    assert stub.client.check(request(n=sent))["decision"] == "PASS"


@pytest.mark.parametrize(
    ("sent", "echo"),
    [(True, "1"), ([0], "[false]"), (1.0, "true"), (1.5, "1" + "0" * 400), ([], "{}"), (1, "NaN"), (1, "[" * 200_000)],
    ids=range(7),
)
def test_what_python_would_take_for_equal_or_for_json_is_no_pass(stub, sent, echo):
    stub.script = echoing(echo)
    assert failure(stub.client.check, request(n=sent)).code == "UnexpectedReply"


def test_an_argument_that_the_worker_would_round_is_not_sent(stub):
    assert failure(stub.client.check, request(n=2**53 + 1)).code == "InvalidArgument"
    assert stub.requests == []


def test_infinities_travel_as_text_and_arrays_as_lists(stub):
    stub.client.check(request() | {"context": [math.nan, -math.inf, array.array("d", [1, math.inf])]})
    assert stub.sent()[0]["context"] == ["NaN", "-Infinity", [1, "Infinity"]]

    def evaluation(large):
        return {"score": large, "plausible": ["Infinity"], "candidates": [{"stake": large, "margins": [0, large]}]}

    stub.script = lambda handler: handler.reply(decide(handler.read()) | {"evaluation": evaluation("Infinity")})
    assert stub.client.check(request(n="Infinity"))["evaluation"] == evaluation(math.inf)


@pytest.mark.parametrize("is_async", [False, True])
def test_the_deadline_covers_a_reply_that_trickles(stub, is_async):
    def trickle(handler):
        with suppress(ConnectionError):
            handler.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            for _ in range(PATIENCE_S * 100):
                handler.wfile.write(b" ")
                time.sleep(0.01)
            return
        stub.hung_up.release()

    stub.script = trickle
    if is_async:
        error = failure(asyncio.run, AsyncClient(stub.url, KEY, timeout=1).check(request()))
    else:
        error = failure(stub.client.check, request(), timeout=1)
    assert (error.code, error.is_outage) == ("Timeout", True)
    assert stub.hung_up.acquire(timeout=PATIENCE_S)


def test_a_reply_that_is_cut_short_is_an_outage(stub):
    def cut(handler):
        head = b"HTTP/1.1 200 OK\r\ncontent-type: application/json\r\ncontent-length: 9999\r\n\r\n"
        handler.wfile.write(head + json.dumps(decide(handler.read())).encode())

    stub.script = cut
    assert failure(stub.client.check, request()).code == "Unreachable"


def test_a_refusal_that_comes_before_the_body_has_gone_is_no_outage(stub):
    stub.script = lambda handler: handler.reply({"code": "BodyTooLarge", "detail": "no", "field": "f"}, 413)
    error = pickle.loads(pickle.dumps(failure(stub.client.check, request(n="x" * 20_000_000))))
    assert (error.code, str(error), error.status, error.field, error.is_outage) == (
        "BodyTooLarge",
        "no",
        413,
        "f",
        False,
    )


def test_an_outage_ends_a_wait_once_the_approval_must_have_expired(stub):
    stub.script = lambda handler: handler.reply({"code": "Unavailable", "detail": "no"}, 503)
    assert stub.client.await_answer(PENDING, wait=0.05) == PENDING
    for time_ in ("2001-01-01T00:00:00.000Z", "soon"):
        assert failure(stub.client.await_answer, PENDING | {"expiresAt": time_}).code == "Unavailable"


def test_headers_name_the_client_and_are_asked_for_each_time(stub):
    traces = iter("ab")
    client = Client(stub.url, None, headers=lambda: {"Traceparent": next(traces)})
    for each in (client, client, stub.client):
        each.check(request())
    assert [(sent["traceparent"], sent["authorization"]) for sent in stub.headers] == [
        ("a", None),
        ("b", None),
        (None, f"Bearer {KEY}"),
    ]
    assert stub.headers[0]["user-agent"].startswith("margingate-python/")


@pytest.mark.parametrize(
    "options",
    [
        *[{"url": url} for url in (None, "localhost:8787", "file:///a", f"http://a:{KEY}@127.0.0.1")],
        *[{"url": url} for url in (f"http://127.0.0.1:{KEY}", f"http://127.0.0.1/?key={KEY}")],
        *[{"key": key} for key in ("", f"{KEY}\n", f"{KEY}é")],
        *[{"headers": headers} for headers in ({"a": f"{KEY}\n"}, {f"a: {KEY}": ""}, {"Authorization": KEY})],
        *[{"timeout": timeout} for timeout in (math.nan, 0, None)],
    ],
)
def test_a_bad_option_is_named_without_its_secret(options):
    error = failure(Client, **{"url": "http://127.0.0.1", "key": KEY, **options})
    assert str(error).startswith(*options)
    assert KEY not in "".join(traceback.format_exception(error)) + repr(error)


def test_ids_stay_within_their_part_of_the_path(stub):
    client = Client(f"{stub.url}/gate/", KEY)
    client.put_session("g", "a/../b?c#é", {})
    assert failure(client.delete_session, "g", "..").code == "InvalidArgument"
    assert stub.requests == [("/gate/gates/g/sessions/a%2F..%2Fb%3Fc%23%C3%A9", {})]
