"""Times one call through a gate and through the same tool with a bare request in it: see python-adapters.ts."""

import asyncio
import http.client
import json
import os
import statistics
import sys
import time
import uuid
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from typing import Any
from urllib.parse import urlsplit

from margingate import Client, guard

ROUNDS, CALLS = 9, 30
CONTEXT = {"level": 10, "flow": 14, "locked": False}
ARGS = {"litres": 5}
OPTIONS: dict[str, Any] = {
    "client": Client(os.environ["URL"], os.environ["KEY"]),
    "gate": "plain",
    "context": lambda _: CONTEXT,
}
connection = http.client.HTTPConnection(urlsplit(os.environ["URL"]).netloc)
Run = Callable[[], Awaitable[object]]


def fill(litres: int) -> str:
    """Fills."""
    return "filled"


def bare(litres: int) -> str:
    """Fills."""
    check = {"gate": "plain", "candidates": [{"name": "fill", "args": {"litres": litres}}], "context": CONTEXT}
    headers = {"authorization": f"Bearer {os.environ['KEY']}", "content-type": "application/json"}
    connection.request("POST", "/check", json.dumps(check).encode(), headers)
    assert json.load(connection.getresponse())["decision"] == "PASS"
    return "filled"


async def plain(is_gated: bool, _: AsyncExitStack) -> Run:
    function = guard(**OPTIONS)(fill) if is_gated else bare

    async def run() -> object:
        return function(**ARGS)

    return run


async def langgraph(is_gated: bool, _: AsyncExitStack) -> Run:
    from langchain_core.messages import AIMessage
    from langchain_core.tools import tool
    from langgraph.checkpoint.memory import InMemorySaver
    from langgraph.graph import START, MessagesState, StateGraph

    from margingate.langgraph import ToolNode, gate_tools

    tools = gate_tools([tool(fill)], **OPTIONS) if is_gated else [tool("fill")(bare)]
    builder = StateGraph(MessagesState).add_node("tools", ToolNode(tools)).add_edge(START, "tools")
    graph = builder.compile(checkpointer=InMemorySaver())

    async def run() -> object:
        message = AIMessage("", tool_calls=[{"name": "fill", "args": ARGS, "id": "c"}])
        config = {"configurable": {"thread_id": str(uuid.uuid4())}}
        return graph.invoke({"messages": [message]}, config)["messages"][-1].content

    return run


async def mcp(is_gated: bool, stack: AsyncExitStack) -> Run:
    from mcp.server.fastmcp import FastMCP
    from mcp.shared.memory import create_connected_server_and_client_session

    from margingate.mcp import gate_tools

    server = FastMCP(log_level="ERROR")
    server.add_tool(fill if is_gated else bare, "fill")
    if is_gated:
        gate_tools(server, **OPTIONS)
    session = await stack.enter_async_context(create_connected_server_and_client_session(server))

    async def run() -> object:
        return (await session.call_tool("fill", ARGS)).content[0].text

    return run


async def openai_agents(is_gated: bool, _: AsyncExitStack) -> Run:
    from agents import Agent, RunConfig, Runner, function_tool
    from tests.frameworks.scripted import Scripted

    from margingate.openai_agents import gated_tool

    tool = gated_tool(**OPTIONS)(fill) if is_gated else function_tool(bare, name_override="fill")

    async def run() -> object:
        agent = Agent("agent", model=Scripted([("fill", ARGS)]), tools=[tool], tool_use_behavior="stop_on_first_tool")
        return (await Runner.run(agent, "Go.", run_config=RunConfig(tracing_disabled=True))).final_output

    return run


async def median_ms(run: Run) -> float:
    times = []
    for _ in range(CALLS):
        began = time.perf_counter()
        assert await run() == "filled"
        times.append(1000 * (time.perf_counter() - began))
    return statistics.median(times)


async def main() -> None:
    make = {each.__name__: each for each in (plain, langgraph, mcp, openai_agents)}[sys.argv[1]]
    async with AsyncExitStack() as stack:
        sides = {"ours": await make(True, stack), "baseline": await make(False, stack)}
        rounds: dict[str, list[float]] = {name: [] for name in sides}
        for at in range(ROUNDS):
            for name in sorted(sides, reverse=bool(at % 2)):
                rounds[name].append(await median_ms(sides[name]))
    print(json.dumps(rounds))


asyncio.run(main())
