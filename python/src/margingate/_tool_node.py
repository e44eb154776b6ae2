import asyncio
import concurrent.futures
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from langchain_core.runnables import RunnableConfig
from langchain_core.runnables.config import var_child_runnable_config
from langgraph import prebuilt
from langgraph.errors import GraphBubbleUp
from langgraph.func import task
from langgraph.runtime import Runtime

from ._graph import RETURN, Task, finished_before


@contextmanager
def running_under(config: RunnableConfig) -> Iterator[None]:
    """Sets the current config, which LangGraph cannot pass to async code by itself before Python 3.11."""
    token = var_child_runnable_config.set(config)
    try:
        yield
    finally:
        var_child_runnable_config.reset(token)


class ToolNode(prebuilt.ToolNode):
    """A replacement for LangGraph's `ToolNode`, with the same arguments.

    It runs each call as a task with a stored result, so one call can pause without the others running twice.
    """

    def _split_calls(self, input: Any, config: RunnableConfig) -> list[dict[str, Any]]:
        calls, _ = self._parse_input(input)
        if len(calls) < 2 or not config.get("configurable", {}).get("__pregel_checkpointer"):
            return []
        return [{"__type": "tool_call_with_context", "tool_call": call, "state": input} for call in calls]

    def _merge_results(self, input: Any, futures: list[Any]) -> Any:
        errors = [error for future in futures if (error := future.exception())]
        if errors:
            raise next((error for error in errors if not isinstance(error, GraphBubbleUp)), errors[0])
        outputs: list[Any] = []
        for result in (future.result() for future in futures):
            for part in result if isinstance(result, list) else [result]:
                outputs += part[self._messages_key] if isinstance(part, dict) else [part]
        return self._combine_tool_outputs(outputs, self._parse_input(input)[1])

    def _func(self, input: Any, config: RunnableConfig, runtime: Runtime) -> Any:
        run = super()._func
        if not (calls := self._split_calls(input, config)):
            return run(input, config, runtime)

        node = Task(config, None)
        saved = node.saver.get_tuple(node.checkpoint)

        def tool_call(at: int, config: RunnableConfig) -> Any:
            return finished_before(saved, config).get(RETURN) or run(calls[at], config, runtime)

        start: Any = task(tool_call)
        with running_under(config):
            futures = [start(at) for at in range(len(calls))]
        concurrent.futures.wait(futures)
        return self._merge_results(input, futures)

    async def _afunc(self, input: Any, config: RunnableConfig, runtime: Runtime) -> Any:
        run = super()._afunc
        if not (calls := self._split_calls(input, config)):
            return await run(input, config, runtime)

        node = Task(config, None)
        saved = await node.saver.aget_tuple(node.checkpoint)

        async def tool_call(at: int, config: RunnableConfig) -> Any:
            return finished_before(saved, config).get(RETURN) or await run(calls[at], config, runtime)

        start: Any = task(tool_call)
        with running_under(config):
            futures = [start(at) for at in range(len(calls))]
        await asyncio.wait(futures)
        return self._merge_results(input, futures)
