import json
import math

import pytest

from margingate import guard


def send(text=""):
    return "ran"


def sent_with(stub, messages, text=""):
    assert guard(stub.client, "g", transcript=lambda _: messages)(send)(text) == "ran"
    return stub.sent()[-1].get("transcript")


def test_none_is_sent_unless_it_is_asked_for(stub):
    guard(stub.client, "g")(send)()
    assert "transcript" not in stub.sent()[0]
    with pytest.raises(TypeError, match="Pass a function"):
        guard(stub.client, "g", transcript=True)(send)


def test_only_the_end_of_a_long_conversation_is_sent(stub):
    messages = [{"role": "user", "content": f"{n} " * 50} for n in range(5000)]
    sent = sent_with(stub, messages)
    assert sent == messages[-len(sent) :]
    assert 32_000 < len(json.dumps(sent)) < 70_000


def test_what_was_not_said_stays_behind(stub):
    class Connection:
        def __repr__(self):
            return "key=s3cret"

    content = [{"type": "image", "data": "s3cret"}, {"type": "thinking", "thinking": "s3cret"}, Connection()]
    sent = sent_with(stub, [("user", "Hi"), {"role": "tool", "content": content, "artifact": "s3cret"}])
    assert sent == [
        {"role": "user", "content": "Hi"},
        {"role": "tool", "content": [{"type": "image"}, {"type": "thinking"}, "[Connection]"]},
    ]


def test_an_odd_message_costs_neither_the_check_nor_the_others(stub):
    class Broken:
        def __str__(self):
            raise OSError

    endless = []
    endless += [endless] * 10
    for content in (Broken(), endless, ["x" * 30_000] * 100, {1: math.nan}, "\ud800", 10**5000):
        first, odd, last = sent_with(stub, [("user", "a"), ("tool", content), ("user", "b")])
        assert (first["content"], odd["role"], last["content"]) == ("a", "tool", "b")


def test_it_gives_way_to_a_check_that_is_near_the_limit(stub):
    sent_with(stub, [("user", "é" * 9000)] * 9, "x" * (2**20 - 1000))
    assert int(stub.headers[0]["content-length"]) <= 2**20
