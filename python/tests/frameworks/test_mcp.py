import asyncio

import httpx
import pytest
from mcp.server.fastmcp import Context, FastMCP
from mcp.shared.memory import create_connected_server_and_client_session as connected

from margingate.mcp import gate_tools

from .airline import BOOKED, BOOKING, client

REFUND = ("refund", {"dollars": 500})


def server_of(airline, settings=None, **options):
    server = FastMCP(log_level="ERROR", **settings or {})
    server.add_tool(airline.book)
    gate_tools(server, client, "airline", **airline.options | options)
    for function in (airline.cancel, airline.refund):
        server.add_tool(function)
    return server


def talk(server, conversation):
    async def run():
        async with connected(server) as session:
            return await conversation(session.call_tool)

    return asyncio.run(run())


def test_typed_arguments_are_checked_as_json_and_run_as_they_were_checked(airline):
    result = talk(server_of(airline, context=airline.meddle), lambda call: call("book", BOOKING))
    assert (result.isError, result.structuredContent, airline.ran) == (False, {"result": "booked"}, [BOOKED])
    assert airline.recorded()["action"]["args"] == BOOKING | {"bags": 1}


@pytest.mark.parametrize("call", [("refund", {"dollars": 5000}), ("cancel", {"booking": "flown"})], ids=["int", "str"])
def test_a_rejection_is_an_error_with_the_rules_message_whatever_the_tool_returns(airline, call):
    result = talk(server_of(airline), lambda make: make(*call))
    [decision] = airline.decisions
    assert (result.isError, result.content[0].text, airline.ran) == (True, decision["feedback"], [])
    assert "Too much." in decision["feedback"] or "It has flown." in decision["feedback"]
    assert result.meta == {"margingate/refusal": {"why": "blocked", "decisionId": decision["id"]}}


def test_a_call_is_held_while_a_person_answers(airline):
    async def conversation(call):
        held = asyncio.create_task(call(*REFUND))
        await asked.wait()
        await call("cancel", {"booking": "B7"})
        shown = airline.answer("approve")
        assert (await held).structuredContent == {"result": 500}
        assert airline.ran == ["B7", shown]

    async def on_approval(approval, _):
        airline.approvals.append(approval)
        asked.set()

    asked = asyncio.Event()
    talk(server_of(airline, on_approval=on_approval), conversation)


def test_a_retry_picks_up_its_approval_once_and_only_in_its_own_session(airline):
    contexts = iter(range(9))
    server = server_of(airline, wait=0, context=lambda _: {"n": next(contexts)})

    async def conversation(call):
        for _ in range(2):
            assert "make the same call again" in (await call(*REFUND)).content[0].text
        assert len(airline.approvals) == 1
        shown, group = airline.answer("approve"), airline.recorded()["group"]
        async with connected(server) as other:
            assert (await other.call_tool(*REFUND)).isError
        assert airline.recorded()["group"] != group
        assert [(await call(*REFUND)).isError for _ in range(2)] == [False, True]
        assert airline.ran == [shown]

    talk(server, conversation)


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
        airline, settings, wait=0, group=lambda call: call.runtime.request_context.request.headers["user"]
    )
    body = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "refund", "arguments": REFUND[1]}}

    async def run():
        transport = httpx.ASGITransport(server.streamable_http_app())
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
    assert (result.isError, airline.decisions) == (False, [])


def test_mistakes_are_named_at_once_and_leave_no_tool_ungated(airline):
    def upload(data: bytes) -> None: ...

    server = server_of(airline)
    with pytest.raises(TypeError, match='"data" holds a bytes'):
        server.add_tool(upload)
    assert "upload" not in [tool.name for tool in asyncio.run(server.list_tools())]
    with pytest.raises(ValueError, match='no tool "boook"'):
        server_of(airline, only=["boook"])
    with pytest.raises(TypeError, match="transcript"):
        server_of(airline, transcript=True)
