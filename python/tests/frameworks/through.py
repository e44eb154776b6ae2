"""Makes a scenario's call through an adapter and its framework. Each function returns the outcome and feedback."""

import asyncio
import inspect
from collections.abc import Callable
from typing import Any

from margingate import Refusal

Ending = tuple[str, str | None]
PENDING = "pending", None


def declared(tool: Callable[..., str], name: str, args: dict[str, Any]) -> Callable[..., str]:
    """A framework makes its schema from a signature."""

    def function(**given: object) -> str:
        """Does it."""
        return tool(**given)

    parameters = [inspect.Parameter(each, inspect.Parameter.KEYWORD_ONLY, annotation=Any) for each in args]
    vars(function)["__signature__"] = inspect.Signature(parameters)
    function.__name__, function.__annotations__ = name, dict.fromkeys(args, Any)
    return function


def through_langgraph(function: Callable[..., str], args: dict[str, Any], options: dict[str, Any]) -> Ending:
    from langchain_core.messages import AIMessage
    from langchain_core.tools import StructuredTool
    from langgraph.checkpoint.memory import InMemorySaver
    from langgraph.graph import START, MessagesState, StateGraph

    from margingate.langgraph import ToolNode, gate_tools

    tool = StructuredTool(name=function.__name__, func=function, args_schema={"type": "object", "properties": {}})
    builder = StateGraph(MessagesState).add_node("tools", ToolNode(gate_tools([tool], **options)))
    graph = builder.add_edge(START, "tools").compile(checkpointer=InMemorySaver())
    message = AIMessage("", tool_calls=[{"name": tool.name, "args": args, "id": "c"}])
    try:
        result = graph.invoke({"messages": [message]}, {"configurable": {"thread_id": "t"}})
    except InterruptedError:
        return "threw", None
    if "__interrupt__" in result:
        return PENDING
    reply = result["messages"][-1]
    if reply.status == "error":
        return reply.response_metadata["margingate/refusal"]["why"], reply.content
    return reply.content, None


def through_mcp(function: Callable[..., str], args: dict[str, Any], options: dict[str, Any]) -> Ending:
    from margingate.mcp import RETRY, gate_tools

    from .servers import Server, connected, is_error

    server = Server(log_level="CRITICAL")
    server.add_tool(function)
    gate_tools(server, **options)

    async def call() -> Any:
        async with connected(server) as session:
            return await session.call_tool(function.__name__, args)

    result = asyncio.run(call())
    text = result.content[0].text
    if "margingate/refusal" in (result.meta or {}):
        assert is_error(result)
        return result.meta["margingate/refusal"]["why"], text.removesuffix(f" {RETRY}")
    # mcp 2 does not pass on the text of an exception.
    crashes = [f"Error executing tool {function.__name__}{end}" for end in ("", ": stuck")]
    return "threw" if is_error(result) and text in crashes else text, None


def through_openai_agents(function: Callable[..., str], args: dict[str, Any], options: dict[str, Any]) -> Ending:
    from agents import Agent, RunConfig, Runner

    from margingate.openai_agents import gated_tool

    from .scripted import Scripted

    settings = {"strict_mode": False, "use_docstring_info": False, "failure_error_function": lambda *_: "threw"}
    tool = gated_tool(**options, tool=settings)(function)
    agent = Agent("agent", model=Scripted([(tool.name, args)]), tools=[tool])
    result = asyncio.run(Runner.run(agent, "Go.", run_config=RunConfig(tracing_disabled=True)))
    if result.interruptions:
        return PENDING
    [output] = [item.output for item in result.new_items if item.type == "tool_call_output_item"]
    return (output.details.why, output) if isinstance(output, Refusal) else (output, None)


THROUGH = {"langgraph": through_langgraph, "mcp": through_mcp, "openai-agents": through_openai_agents}
