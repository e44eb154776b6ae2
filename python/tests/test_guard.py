import asyncio
import contextlib
import contextvars
import copy
import enum
import functools
import inspect
import json
import math
import pickle
import sqlite3
import threading
import time
import typing
from collections import OrderedDict
from decimal import Decimal

import pytest

from margingate import Refusal, Session, guard, tool_call

from .stub import decide


class Speed(enum.Enum):
    SLOW = "slow"
    ODD = b"bytes"


def echo(value):
    return value


async def async_echo(value):
    return value


def test_a_framework_sees_the_function_as_it_was(stub):
    def plain(litres: "Speed", /, note: str = "") -> None:
        """Fills."""

    async def awaited(*, litres: int) -> None:
        """Drains."""

    for function in (plain, awaited):
        guarded = guard(stub.client, "g")(function)
        for look in (inspect.signature, inspect.getdoc, inspect.iscoroutinefunction, typing.get_type_hints):
            assert look(guarded) == look(function)
        assert guarded.__name__ == function.__name__


def test_an_invalid_context_is_reported_by_its_field(stub):
    def refuse(handler):
        reply = decide(handler.read()) | {"decision": "ASK", "reasonCode": "INVALID_CONTEXT", "action": None}
        handler.reply(reply | {"evaluation": {"error": "context: paid: s3cret is no number"}})

    stub.script, errors = refuse, []
    assert isinstance(guard(stub.client, "g", on_error=errors.append)(echo)(1), Refusal)
    assert [(error.field, "s3cret" in str(error)) for error in errors] == [("context.paid", False)]


def test_the_gate_gets_arguments_by_name_with_their_defaults(stub):
    @guard(stub.client, "g")
    def send(a, /, b, c=3, *rest, d=None, e=4, f=None, **more):
        return a, b, c, rest, d, e, f, more

    assert send(1, b=None) == (1, None, 3, (), None, 4, None, {})
    assert send(1, 2, 5, 6, e=None, f=0, more=7, g=None) == (1, 2, 5, (6,), None, None, 0, {"more": 7, "g": None})
    assert stub.checked() == [
        {"a": 1, "b": None, "c": 3, "rest": [], "e": 4},
        {"a": 1, "b": 2, "c": 5, "rest": [6], "e": None, "f": 0, "more": 7, "g": None},
    ]
    assert stub.sent()[0]["candidates"][0]["name"] == "send"
    assert 'two arguments are called "a"' in str(send(1, 2, a=9).details.error)
    with pytest.raises(TypeError, match="'b'"):
        send(1)
    assert len(stub.requests) == 2


def test_self_and_injected_parameters_go_to_callbacks_and_not_to_the_gate(stub):
    class Plant:
        level = 7

        @guard(stub.client, "g", injected=["ctx"], context=lambda call: [call.injected["self"].level, call.args])
        def fill(self, litres, ctx):
            return self, ctx

        @classmethod
        @guard(stub.client, "g")
        def build(cls, size):
            return cls

        @staticmethod
        @guard(stub.client, "g")
        def book(cls):
            return cls

        def drain(self, litres):
            return litres

    class Annex(Plant):
        pass

    plant, ctx = Annex(), object()
    assert plant.fill(1, ctx) == (plant, ctx)
    assert Annex.build(2) is Annex
    assert plant.book("economy") == "economy"
    assert guard(stub.client, "g")(plant.drain)(3) == 3
    assert stub.checked() == [{"litres": 1}, {"size": 2}, {"cls": "economy"}, {"litres": 3}]
    assert stub.sent()[0]["context"] == [7, {"litres": 1}]


def circular():
    value = []
    value.append(value)
    return value


@pytest.mark.parametrize(
    "value",
    [
        *[math.nan, -math.inf, 2**53, -(2**53), {1: "a", "1": "b"}, {None: "a"}, b"a", {b"a"}],
        *[Decimal("NaN"), Decimal("1E+999999")],
        *[object(), OrderedDict(), Speed.ODD, "\ud83d\ude00", {"\ud83d\ude00": 1}, [{"deep": (math.nan,)}], circular()],
    ],
    ids=lambda value: type(value).__name__,
)
def test_what_json_would_change_is_never_sent_or_run_even_in_a_trial(stub, value):
    refusal = guard(stub.client, "g", run_unchecked_when_gate_is_down=True)(echo)(value)
    assert refusal.details.why == "failed"
    assert "again" not in refusal
    assert str(refusal.details.error).startswith('the argument "value" ')
    assert stub.requests == []


def test_the_function_gets_the_types_that_it_was_given(stub):
    result = guard(stub.client, "g")(echo)([1.0, 1, True, (2,), Speed.SLOW, -0.0])
    assert repr(result) == repr([1.0, 1, True, (2,), Speed.SLOW, 0.0])
    assert json.dumps(stub.checked()) == '[{"value": [1.0, 1, true, [2], "slow", 0.0]}]'


def test_nothing_can_change_the_arguments_or_the_decision_once_the_call_has_begun(stub):
    given = {"to": ["a"]}

    def meddle(call):
        given["to"].append("b")
        call.args["value"]["to"].append("c")

    def observe(decision, _):
        decision["action"]["args"]["value"]["to"].append("d")

    assert guard(stub.client, "g", context=meddle, on_decision=observe)(echo)(given) == {"to": ["a"]}
    assert stub.checked() == [{"value": {"to": ["a"]}}]
    forge = guard(stub.client, "g", action="a", ask_on=[], on_decision=lambda reply, _: reply.update(decision="PASS"))
    assert forge(lambda ask: "ran")(True).details.why == "blocked"


def generator():
    yield


async def async_generator():
    yield


@pytest.mark.parametrize(
    ("function", "options", "message"),
    [
        (generator, {}, "generator"),
        (async_generator, {}, "generator"),
        (contextlib.contextmanager(generator), {}, "generator"),
        (functools.partial(generator), {"action": "a"}, "generator"),
        (staticmethod(echo), {}, "below"),
        (Decimal, {}, "takes a function"),
        (lambda: 1, {}, "action"),
        (echo, {"injected": ["ctx"]}, 'no parameter "ctx"'),
        (echo, {"context": async_echo}, "context: "),
        (echo, {"probes": {"look": async_echo}}, "look: "),
        (echo, {"session": Session("s", read=functools.partial(async_echo, 1))}, "read: "),
        (echo, {"ask_on": "ASK"}, "ask_on"),
        (echo, {"wait": math.nan}, "wait"),
        (echo, {"callback_timeout": 0}, "callback_timeout"),
    ],
)
def test_a_mistake_is_named_at_decoration(stub, function, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        guard(stub.client, "g", **options)(function)


def test_a_plain_function_does_not_take_a_coroutine_for_a_reading(stub):
    refusal = guard(stub.client, "g", context=lambda _: async_echo(1))(echo)(1)
    assert "cannot await" in str(refusal.details.error)


def test_a_plain_function_works_inside_an_event_loop_and_its_exceptions_pass_through(stub):
    async def framework():
        with pytest.raises(StopIteration):
            guard(stub.client, "g", action="a")(lambda: next(iter([])))()
        return guard(stub.client, "g")(echo)(1)

    assert asyncio.run(framework()) == 1


def test_a_refusal_is_only_its_feedback_however_it_is_shown_or_stored(stub):
    refusal = guard(stub.client, "g", action="a", wait=0)(lambda ask: "ran")(True)
    assert [str(refusal), f"{refusal}", refusal.feedback] == ["Wait."] * 3
    assert (repr(refusal), json.dumps([refusal])) == ("'Wait.'", '["Wait."]')
    assert not hasattr(refusal, "__dict__")
    assert refusal.details.decision["evaluation"]["score"] == 0.625
    assert "0.625" not in repr(refusal.details)
    for copied in (copy.deepcopy(refusal), pickle.loads(pickle.dumps(refusal))):
        assert isinstance(copied, Refusal)
        assert (copied, copied.details.why, copied.details.decision) == ("Wait.", "pending", None)


def test_a_failure_is_logged_and_kept_from_the_model(stub, caplog):
    def fail(_):
        raise OSError("password")

    assert "password" not in guard(stub.client, "g", context=fail)(echo)(1)
    assert guard(stub.client, "g", context=fail, on_error=lambda _: 1 / 0)(echo)(1).details.why == "failed"
    assert caplog.messages == ['"echo": password', '"echo": division by zero']


def test_a_block_names_one_call_and_not_those_that_it_makes(stub):
    inner = guard(stub.client, "g")(echo)
    outer = guard(stub.client, "g", action="outer")(lambda: inner(1))
    with tool_call("mine") as call:
        assert outer() == 1
        with pytest.raises(RuntimeError, match="its own block"):
            outer()
    inner(2)
    first, *others = [check["callId"] for check in stub.sent()]
    assert (first, len(set(others) - {first})) == ("mine", 2)
    assert call.decision["action"]["name"] == "outer"


def test_a_call_that_its_framework_names_is_resumed_only_if_its_block_says_so(stub):
    @guard(stub.client, "g", injected=["id"], call_id=lambda call: call.injected["id"])
    def send(to, id):
        return "sent"

    with tool_call() as call:
        assert send("a", "call_7") == "sent"
    with tool_call(call.call_id, resumed=True):
        send("a", "call_8")
    assert [(body["callId"], body.get("resumed")) for _, body in stub.requests] == [("call_7", None), ("call_7", True)]


@pytest.fixture
def hang():
    freed = threading.Event()
    yield lambda *_: freed.wait()
    freed.set()


@pytest.mark.parametrize("name", ["call_id", "group", "metadata", "context", "fields", "session", "ask_if"])
def test_a_callback_that_hangs_is_a_refusal_that_names_it(stub, hang, name):
    refusal = guard(stub.client, "g", action="a", callback_timeout=0.05, **{name: hang})(lambda ask: "ran")(True)
    error = refusal.details.error
    assert error.code == "Timeout"
    assert str(error) == f'"{name}" timed out after 0.05 s. Find out why it is slow, or allow more time'


def test_an_observer_that_hangs_is_reported_and_the_call_goes_on(stub, hang, caplog):
    assert guard(stub.client, "g", on_decision=hang, callback_timeout=0.05)(echo)(1) == 1
    assert guard(stub.client, "g", on_decision=hang, on_error=hang, callback_timeout=0.05)(echo)(1) == 1
    assert [message.split('"')[3] for message in caplog.messages] == ["on_decision", "on_error"]


def test_a_callback_sees_the_callers_context_variables(stub):
    user = contextvars.ContextVar("user")
    user.set("kim")
    guard(stub.client, "g", context=lambda _: user.get())(echo)(1)
    assert stub.sent()[0]["context"] == "kim"


def test_with_no_time_limit_callbacks_stay_in_the_callers_thread(stub):
    with contextlib.closing(sqlite3.connect(":memory:")) as database:
        session = Session("s", read=lambda: {"actors": [], "state": database.execute("select 7").fetchone()})
        assert guard(stub.client, "g", session=session)(echo)(1).details.why == "failed"
        assert guard(stub.client, "g", session=session, callback_timeout=math.inf)(echo)(1) == 1
    assert [(sent["state"], sent["done"]) for sent in stub.sent("/gates/g/sessions/s")] == [([7], []), ([7], ["d1"])]


@pytest.mark.parametrize("callback_timeout", [30, math.inf])
def test_an_observer_that_would_outlast_every_pass_hears_of_the_second_afterwards(stub, monkeypatch, callback_timeout):
    events, now = [], time.time
    monkeypatch.setattr(time, "time", lambda: now() + 6 * events.count("told"))
    observed = guard(
        stub.client, "g", action="a", on_decision=lambda *_: events.append("told"), callback_timeout=callback_timeout
    )
    observed(lambda: events.append("ran"))()
    assert events == ["told", "ran", "told"]
    assert [check.get("renews") for check in stub.sent()] == [None, "d1"]


def test_a_session_with_no_read_is_only_named(stub):
    assert guard(stub.client, "g", session=Session("s"))(echo)(1) == 1
    assert [(path, body["session"]) for path, body in stub.requests] == [("/check", "s")]


@pytest.mark.parametrize("refresh", ["always", "never"])
def test_a_session_that_could_not_be_refreshed_as_asked_is_refused(refresh):
    with pytest.raises(ValueError, match="refresh"):
        Session("s", refresh=refresh)
