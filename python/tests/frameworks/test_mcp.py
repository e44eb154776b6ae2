import asyncio
import threading
from typing import Annotated

import mcp
import pytest

from margingate.mcp import gate_tools

from .airline import BOOKED, BOOKING, client, reviewer
from .servers import IS_2, Context, Server, connected, httpx, is_error, package, structured

REFUND = ("refund", {"dollars": 500})


def server_of(airline, settings=None, **options):
    server = Server(log_level="ERROR", **settings or {})
    server.add_tool(airline.book)
    gate_tools(server, client, "airline", **airline.options | options)
    for function in (airline.cancel, airline.refund):
        server.add_tool(function)
    return server


def talk(server, conversation, mode="auto"):
    async def run():
        async with connected(server, mode) as session:
            return await conversation(session.call_tool)

    return asyncio.run(run())


def test_typed_arguments_are_checked_as_json_and_run_as_they_were_checked(airline):
    result = talk(server_of(airline, context=airline.meddle), lambda call: call("book", BOOKING))
    assert (is_error(result), structured(result), airline.ran) == (False, {"result": "booked"}, [BOOKED])
    assert airline.recorded()["action"]["args"] == BOOKING | {"bags": 1}


@pytest.mark.parametrize("call", [("refund", {"dollars": 5000}), ("cancel", {"booking": "flown"})], ids=["int", "str"])
def test_a_rejection_is_an_error_with_the_rules_message_whatever_the_tool_returns(airline, call):
    result = talk(server_of(airline), lambda make: make(*call))
    [decision] = airline.decisions
    assert (is_error(result), result.content[0].text, airline.ran) == (True, decision["feedback"], [])
    assert "Too much." in decision["feedback"] or "It has flown." in decision["feedback"]
    assert result.meta["margingate/refusal"] == {"why": "blocked", "decisionId": decision["id"]}


def test_a_call_is_held_while_a_person_answers(airline):
    async def conversation(call):
        held = asyncio.create_task(call(*REFUND))
        await asked.wait()
        await call("cancel", {"booking": "B7"})
        shown = airline.answer("approve")
        assert structured(await held) == {"result": 500}
        assert airline.ran == ["B7", shown]

    async def on_approval(approval, _):
        airline.approvals.append(approval)
        asked.set()

    asked = asyncio.Event()
    talk(server_of(airline, on_approval=on_approval), conversation)


@pytest.mark.parametrize("mode", ["auto", "legacy"] if IS_2 else ["auto"])
def test_a_retry_picks_up_its_approval_once_and_only_in_its_own_session(airline, mode):
    contexts = iter(range(9))
    server = server_of(airline, wait=0, context=lambda _: {"n": next(contexts)})

    async def conversation(call):
        for _ in range(2):
            assert "make the same call again" in (await call(*REFUND)).content[0].text
        assert len(airline.approvals) == 1
        shown, group = airline.answer("approve"), airline.recorded()["group"]
        async with connected(server, mode) as other:
            assert is_error(await other.call_tool(*REFUND))
        assert airline.recorded()["group"] != group
        assert [is_error(await call(*REFUND)) for _ in range(2)] == [False, True]
        assert airline.ran == [shown]

    talk(server, conversation, mode)


def test_a_denial_outlasts_a_new_default(airline):
    async def conversation(call):
        await call(*REFUND)
        airline.answer("deny")
        return [(await call(*REFUND)).meta["margingate/refusal"]["why"] for _ in range(2)]

    assert talk(server_of(airline, wait=0), conversation) == ["denied", "denied"]


@pytest.mark.filterwarnings("ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning")
def test_a_stateless_server_finds_an_approval_by_the_group_that_it_is_given(airline):
    settings = {"stateless_http": True, "json_response": True}
    server = server_of(
        airline,
        None if IS_2 else settings,
        wait=0,
        group=lambda call: call.runtime.request_context.request.headers["user"],
    )
    body = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "refund", "arguments": REFUND[1]}}

    async def run():
        transport = httpx.ASGITransport(server.streamable_http_app(**settings if IS_2 else {}))
        async with server.session_manager.run(), httpx.AsyncClient(transport=transport) as http:

            async def is_refused(user):
                headers = {"accept": "application/json, text/event-stream", "user": user}
                reply = await http.post("http://127.0.0.1:8000/mcp", json=body, headers=headers)
                return reply.json()["result"]["isError"]

            assert await is_refused("ann")
            shown = airline.answer("approve")
            assert [await is_refused(user) for user in ("bob", "ann", "ann")] == [True, False, True]
            assert airline.ran == [shown]

    asyncio.run(run())


def test_the_context_is_not_sent_and_a_transcript_comes_from_a_function(airline):
    server = server_of(airline, transcript=lambda _: [{"role": "user", "content": "Look."}])

    @server.tool(name="peek")
    async def look(dollars: int, ctx: Context) -> str:
        return type(ctx).__name__

    assert talk(server, lambda call: call("peek", {"dollars": 1})).content[0].text == "Context"
    record = airline.recorded()
    assert record["action"] == {"name": "peek", "args": {"dollars": 1}}
    assert record["transcript"] == [{"role": "user", "content": "Look."}]


def test_only_leaves_the_other_tools_alone(airline):
    result = talk(server_of(airline, only=["book"]), lambda call: call("refund", {"dollars": 5000}))
    assert (is_error(result), airline.decisions) == (False, [])


def test_mistakes_are_named_at_once_and_leave_no_tool_ungated(airline):
    def upload(data: bytes) -> None: ...

    server = server_of(airline)
    with pytest.raises(TypeError, match='"data" contains a bytes'):
        server.add_tool(upload)
    assert "upload" not in [tool.name for tool in asyncio.run(server.list_tools())]
    with pytest.raises(ValueError, match='no tool "boook"'):
        server_of(airline, only=["boook"])
    with pytest.raises(TypeError, match="transcript"):
        server_of(airline, transcript=True)


def test_a_second_gate_on_a_tool_is_refused_and_not_skipped(airline):
    server = server_of(airline)
    with pytest.raises(ValueError, match='"refund" already has a gate'):
        gate_tools(server, client, "desk", only=["refund"])
    assert is_error(talk(server, lambda call: call("refund", {"dollars": 5000})))


def test_a_server_that_went_round_the_gate_would_run_nothing(airline):
    tool = server_of(airline)._tool_manager.get_tool("cancel")
    with pytest.raises(Exception, match="cancel"):
        asyncio.run(type(tool).run(tool, {"booking": "flown"}, None))
    assert airline.ran == []


def test_a_plain_function_runs_in_the_thread_that_the_server_would_give_it(airline):
    server = server_of(airline)

    @server.tool()
    def blocks() -> bool:
        return threading.current_thread() is threading.main_thread()

    assert structured(talk(server, lambda call: call("blocks", {}))) == {"result": not IS_2}


if IS_2:

    def test_a_resolved_value_is_checked_and_is_not_swapped_for_an_approved_one(airline):
        server, accounts = server_of(airline, wait=0), iter(["ann", "bob", "ann"])

        def payee():
            return next(accounts)

        @server.tool()
        def pay(dollars: int, account: Annotated[str, package.Resolve(payee)]) -> None:
            airline.ran.append(account)

        async def conversation(call):
            await call("pay", {"dollars": 500})
            reviewer.request("POST", f"/approvals/{airline.approvals[0]['id']}/approve", {})
            return [is_error(await call("pay", {"dollars": 500})) for _ in range(2)]

        assert (talk(server, conversation), airline.ran) == ([True, False], ["ann"])

    def test_clients_with_no_connection_of_their_own_share_no_approval(airline):
        server = server_of(airline, wait=0)

        async def refund():
            async with mcp.Client(server) as session:
                return await session.call_tool(*REFUND)

        assert "same call again" not in asyncio.run(refund()).content[0].text
        airline.answer("approve")
        assert is_error(asyncio.run(refund()))
        assert (airline.recorded().get("group"), airline.ran) == (None, [])
