import asyncio
import math
import uuid
from typing import Annotated, TypedDict

import pytest
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool, InjectedToolArg, InjectedToolCallId, StructuredTool, Tool, tool
from langgraph import prebuilt
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.func import entrypoint, task
from langgraph.graph import START, MessagesState, StateGraph, add_messages
from langgraph.types import Command, Send

from margingate import guard
from margingate.langgraph import ToolNode, gate_tools

from .airline import BOOKED, BOOKING, Passenger, client

REFUND = ("refund", {"dollars": 500})
CANCEL = ("cancel", {"booking": "B7"})


def asking(*calls):
    return AIMessage(
        "", tool_calls=[{"name": name, "args": args, "id": f"c{at}"} for at, (name, args) in enumerate(calls)]
    )


def one_by_one(state):
    calls = state["messages"][-1].tool_calls
    return [Send("tools", {"__type": "tool_call_with_context", "tool_call": call, "state": state}) for call in calls]


class Graph:
    def __init__(self, node, is_async=False, saver=None, state=MessagesState, route=None):
        builder = StateGraph(state).add_node("tools", node)
        builder.add_conditional_edges(START, route or (lambda _: "tools"))
        self.graph = builder.compile(checkpointer=InMemorySaver() if saver is None else saver)
        self.thread = str(uuid.uuid4())
        self.config = {"configurable": {"thread_id": self.thread}}
        self.is_async = is_async

    def run(self, given):
        if self.is_async:
            return asyncio.run(self.graph.ainvoke(given, self.config))
        return self.graph.invoke(given, self.config)

    def call(self, *calls, before=()):
        return self.run({"messages": [*before, asking(*calls)]})


def awaited(function):
    made = tool(function)

    async def coroutine(**arguments):
        return function(**arguments)

    return StructuredTool(name=made.name, args_schema=made.args_schema, coroutine=coroutine)


@pytest.fixture(params=["plain", "async"])
def graph_of(request, airline):
    is_async = request.param == "async"

    def make(node=ToolNode, ungated=(), saver=None, route=None, **options):
        tools = map(awaited if is_async else tool, [airline.book, airline.cancel, airline.refund])
        gated = gate_tools(tools, client, "airline", **airline.options | options)
        return Graph(node([*gated, *ungated]), is_async, saver, route=route)

    return make


def test_guard_under_a_tool_takes_typed_arguments(airline):
    Graph(prebuilt.ToolNode([tool(guard(client, "airline")(airline.book))])).call(("book", BOOKING))
    assert airline.ran == [BOOKED]


def test_typed_arguments_are_checked_as_json_and_run_as_they_were_checked(airline, graph_of):
    graph = graph_of(context=airline.meddle)
    assert graph.call(("book", BOOKING))["messages"][-1].content == "booked"
    assert airline.ran == [BOOKED]
    record = airline.recorded()
    assert record["action"]["args"] == BOOKING | {"bags": 1}
    assert (record["group"], record["callId"], record.get("transcript")) == (graph.thread, "c0", None)


def test_a_model_that_changes_after_the_check_does_not_reach_the_tool(airline):
    ann = Passenger(**BOOKING["passengers"][0])
    [book] = gate_tools([tool(airline.book)], client, "airline", on_decision=lambda *_: setattr(ann, "name", "Eve"))
    book.invoke(BOOKING | {"passengers": [ann]})
    assert (ann.name, airline.ran) == ("Eve", [BOOKED])


def test_a_rejection_is_an_error_with_the_rules_message(airline, graph_of):
    message = graph_of().call(("refund", {"dollars": 5000}))["messages"][-1]
    assert (message.status, message.response_metadata["margingate/refusal"]["why"]) == ("error", "blocked")
    assert "Too much." in message.content
    assert airline.ran == []


def test_a_certified_call_and_an_approved_one_in_one_node_each_run_once(airline, graph_of):
    @tool
    def note(tool_call_id: Annotated[str, InjectedToolCallId]) -> Command:
        """Has no gate."""
        airline.ran.append("noted")
        return Command(update={"messages": [ToolMessage("noted", tool_call_id=tool_call_id)]})

    graph = graph_of(ungated=[note])
    [paused] = graph.call(CANCEL, REFUND, ("note", {}))["__interrupt__"]
    assert paused.value["approval"]["id"] == airline.approvals[0]["id"]
    assert sorted(airline.ran) == ["B7", "noted"]
    shown = airline.answer("approve")
    messages = graph.run(Command(resume=True))["messages"]
    assert airline.ran[2:] == [shown]
    assert sorted(message.content for message in messages[1:]) == ["500", "cancelled", "noted"]
    assert [decision["decision"] for decision in airline.decisions].count("PASS") == 2


def test_two_calls_of_one_node_are_answered_one_at_a_time(airline, graph_of):
    graph = graph_of()
    assert graph.call(REFUND, ("refund", {"dollars": 600}))["__interrupt__"]
    first = airline.answer("approve", 0)
    assert graph.run(None)["__interrupt__"]
    second = airline.answer("approve", 1)
    assert "__interrupt__" not in graph.run(None)
    assert (airline.ran, len(airline.approvals)) == ([first, second], 2)


def test_langgraphs_own_node_is_not_paused_while_it_holds_other_calls(airline, graph_of):
    graph = graph_of(prebuilt.ToolNode)
    result = graph.call(CANCEL, REFUND)
    assert result["messages"][-1].content.endswith("To ask, make this call by itself.")
    assert airline.approvals == []
    assert graph.call(REFUND)["__interrupt__"]
    shown = airline.answer("approve")
    graph.run(Command(resume=True))
    assert airline.ran == ["B7", shown]


def test_nor_when_it_is_sent_a_whole_state(airline, graph_of):
    result = graph_of(prebuilt.ToolNode, route=lambda state: [Send("tools", state)]).call(CANCEL, REFUND)
    assert "__interrupt__" not in result
    assert airline.ran == ["B7"]


def test_nor_when_its_messages_have_another_name(airline):
    class State(TypedDict):
        chat: Annotated[list[object], add_messages]

    tools = gate_tools([tool(airline.cancel), tool(airline.refund)], client, "airline")
    result = Graph(prebuilt.ToolNode(tools, messages_key="chat"), state=State).run({"chat": [asking(CANCEL, REFUND)]})
    assert result["chat"][-1].content.endswith("by itself.")


def test_calls_that_are_sent_one_by_one_pause_as_in_create_agent(airline, graph_of):
    graph = graph_of(prebuilt.ToolNode, route=one_by_one)
    assert graph.call(CANCEL, REFUND)["__interrupt__"]
    shown = airline.answer("approve")
    graph.run(Command(resume=True))
    assert airline.ran == ["B7", shown]


def test_resuming_approves_nothing_and_a_denial_outlasts_a_new_default(airline, graph_of):
    graph = graph_of()
    graph.call(REFUND)
    for _ in range(2):
        assert graph.run(Command(resume=True))["__interrupt__"]
    airline.answer("deny")
    assert "declined" in graph.run(Command(resume=True))["messages"][-1].content
    assert "declined" in graph.call(REFUND)["messages"][-1].content
    assert (airline.ran, len(airline.approvals)) == ([], 1)


def test_another_graph_resumes_it_under_a_new_context_and_a_replay_runs_nothing(airline, graph_of):
    saver = InMemorySaver()
    first, second = (graph_of(saver=saver, context=lambda _, n=n: {"n": n}) for n in range(2))
    second.config = first.config
    first.call(REFUND)
    paused = first.graph.get_state(first.config).config
    shown = airline.answer("approve")
    second.run(None)
    second.config = paused
    assert "has been used" in second.run(None)["messages"][-1].content
    assert airline.ran == [shown]


def test_arguments_that_are_edited_during_the_pause_are_asked_about_again(airline, graph_of):
    graph = graph_of()
    message = graph.call(REFUND)["messages"][-1]
    airline.answer("approve")
    message.tool_calls[0]["args"] = {"dollars": 900}
    graph.graph.update_state(graph.config, {"messages": [message]}, as_node=START)
    [paused] = graph.run(None)["__interrupt__"]
    assert (paused.value["action"]["args"]["dollars"], airline.ran) == (900, [])


def test_a_pause_outlasts_another_change_to_the_state(airline, graph_of):
    graph = graph_of()
    graph.call(REFUND, before=[HumanMessage("Hi", id="h")])
    shown = airline.answer("approve")
    graph.graph.update_state(graph.config, {"messages": [HumanMessage("Hello", id="h")]}, as_node=START)
    graph.run(None)
    assert airline.ran == [shown]


@pytest.mark.parametrize(("node", "route"), [(ToolNode, None), (prebuilt.ToolNode, one_by_one)])
def test_in_a_subgraph_too_each_call_runs_once(airline, graph_of, node, route):
    inner = graph_of(node, route=route)
    outer = Graph(inner.graph.builder.compile(), inner.is_async)
    assert outer.call(CANCEL, REFUND)["__interrupt__"]
    shown = airline.answer("approve")
    assert [message.content for message in outer.run(Command(resume=True))["messages"][1:]] == ["cancelled", "500"]
    assert airline.ran == ["B7", shown]


def test_the_functional_api_pauses_a_call_in_its_own_task(airline):
    cancel, refund = gate_tools([tool(airline.cancel), tool(airline.refund)], client, "airline", **airline.options)

    @task
    def make(call):
        return {"cancel": cancel, "refund": refund}[call["name"]].invoke(call).content

    @entrypoint(checkpointer=InMemorySaver())
    def agent(calls):
        return [make(call).result() for call in calls]

    config = {"configurable": {"thread_id": str(uuid.uuid4())}}
    assert agent.invoke(asking(CANCEL, REFUND).tool_calls, config)["__interrupt__"]
    shown = airline.answer("approve")
    assert agent.invoke(None, config) == ["cancelled", "500"]
    assert airline.ran == ["B7", shown]


def test_with_no_checkpointer_the_model_is_told_and_with_no_pause_the_call_waits(airline, graph_of):
    assert "has been asked" in graph_of(saver=False).call(REFUND)["messages"][-1].content

    def approve(approval, _):
        airline.approvals.append(approval)
        airline.answer("approve")

    assert graph_of(pause=False, on_approval=approve).call(REFUND)["messages"][-1].content == "500"


def test_the_transcript_is_the_end_of_the_conversation_however_odd_it_is(airline, graph_of):
    picture = {"type": "image_url", "image_url": {"url": "data:" + "A" * 2**21}}
    odd = {"type": "x", "__proto__": {"n": [math.nan, 2**70, b"\xff", object()]}}
    before = [
        HumanMessage("é" * 2**21),
        asking(CANCEL),
        ToolMessage([odd], tool_call_id="c0", name="cancel", artifact="private"),
        HumanMessage([{"type": "text", "text": "Cancel it \ud800"}, picture]),
    ]
    graph_of(saver=False, transcript=True).call(CANCEL, before=before)
    assert airline.ran == ["B7"]
    transcript = airline.recorded()["transcript"]
    assert [message["role"] for message in transcript] == ["user", "tool_call", "tool", "user", "user"]
    assert [message["content"] for message in transcript[-2:]] == ["Cancel it \ufffd", "[image_url]"]
    assert transcript[0]["content"].endswith("é" * 5000)


def test_what_the_framework_injects_is_not_sent(airline):
    @tool(response_format="content_and_artifact")
    def look(
        dollars: int,
        runtime: prebuilt.ToolRuntime,
        config: RunnableConfig,
        state: Annotated[dict[str, object], prebuilt.InjectedState],
        note: str | None = None,
    ) -> tuple[str, int]:
        """Looks."""
        return f"{runtime.tool_call_id} {len(state)} {'configurable' in config}", dollars

    graph = Graph(ToolNode(gate_tools([look], client, "airline", **airline.options)))
    assert graph.call(("look", {"dollars": 1}))["messages"][-1].content == "c0 1 True"
    assert airline.recorded()["action"]["args"] == {"dollars": 1}
    assert graph.call(("look", {"dollars": 5000}))["messages"][-1].status == "error"


def test_every_kind_of_tool_is_gated_and_has_no_way_round(airline):
    class Pay(BaseTool):
        name: str = "pay"
        description: str = "Pays."

        def _run(self, dollars: int, run_manager=None) -> str:
            return "paid"

    schema = {"type": "object", "properties": {"dollars": {"type": "integer"}}}
    loose = StructuredTool(name="loose", args_schema=schema, func=lambda **_: "paid")
    tools = [Pay(), loose, Tool("say", lambda text: text, "Says.")]
    pay, gated_loose, say = gate_tools(tools, client, "airline", **airline.options)
    for each in (pay, gated_loose):
        for run in (each.invoke, lambda given, each=each: asyncio.run(each.ainvoke(given))):
            assert run({"dollars": 1}) == "paid"
            assert "Too much." in run({"dollars": 5000})
    assert len(airline.decisions) == 8
    assert say.invoke("hi") == "hi"
    assert airline.recorded()["action"]["args"] == {"tool_input": "hi"}
    with pytest.raises(TypeError, match="invoke"):
        gated_loose.func(dollars=5000)
    assert loose.invoke({"dollars": 5000}) == "paid"


def test_a_type_that_cannot_be_sent_fails_at_once():
    @tool
    def upload(data: bytes) -> None:
        """Uploads."""

    with pytest.raises(TypeError, match='"upload": the parameter "data" contains a bytes'):
        gate_tools([upload], client, "airline")


def test_a_default_that_only_the_function_knows_is_checked(airline):
    class Pay(BaseTool):
        name: str = "pay"
        description: str = "Pays."

        def _run(self, dollars: int = 5000, note: str | None = None) -> str:
            return "paid"

    async def pay_later(dollars=5000):
        return "paid"

    schema = {"type": "object", "properties": {"dollars": {"type": "integer"}}}
    loose = StructuredTool(name="loose", args_schema=schema, func=lambda dollars=5000: "paid", coroutine=pay_later)
    for each in gate_tools([Pay(), loose], client, "airline"):
        for run in (each.invoke, lambda given, each=each: asyncio.run(each.ainvoke(given))):
            assert "Too much." in run({})
            assert run({"dollars": 1}) == "paid"


@pytest.mark.parametrize("method", ["invoke", "ainvoke", "run", "arun"])
def test_a_tool_with_its_own_way_in_is_refused(method):
    own = type("Own", (Tool,), {method: lambda *_, **__: "paid", "__module__": __name__})
    with pytest.raises(TypeError, match=f'"pay" has its own {method}'):
        gate_tools([own("pay", lambda text: text, "Pays.")], client, "airline")


def test_a_graph_whose_state_cannot_be_read_is_not_paused_blindly(airline):
    [refund] = gate_tools([tool(airline.refund)], client, "airline")
    config = {"configurable": {"thread_id": "t", "__pregel_checkpointer": InMemorySaver()}}
    with pytest.raises(RuntimeError, match="version of LangGraph"):
        refund.invoke(asking(REFUND).tool_calls[0], config)


@pytest.mark.parametrize("route", [None, one_by_one])
def test_an_injected_argument_that_the_model_wrote_is_checked(airline, route):
    @tool
    def pay(booking: str, dollars: Annotated[int, InjectedToolArg] = 1) -> int:
        """Pays."""
        return dollars

    [gated] = gate_tools([pay], client, "airline", **airline.options)
    call = ("pay", {"booking": "B7", "dollars": 5000})
    assert "Too much." in Graph(ToolNode([gated]), route=route).call(call)["messages"][-1].content

    def overrules(state):
        [made] = state["messages"][-1].tool_calls
        return {"messages": [gated.invoke(made | {"args": made["args"] | {"dollars": 2}})]}

    assert Graph(overrules).call(call)["messages"][-1].content == "2"
    assert airline.recorded()["action"]["args"] == {"booking": "B7"}
