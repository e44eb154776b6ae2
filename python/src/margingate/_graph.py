"""Reads the state of the running LangGraph graph from a tool's config."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, ToolMessage
from langgraph.types import Command

INTERRUPT = "__interrupt__"
RETURN = "__return__"
SENDS = "__pregel_tasks"


def _lists_in(state: Any) -> Iterator[list[Any]]:
    """Every list in a graph's state, since the messages may be stored under any name."""
    parts = state.values() if isinstance(state, Mapping) else getattr(state, "__dict__", {}).values()
    return (part for part in [state, *parts] if isinstance(part, list))


class Task:
    """The graph task that makes one tool call. Outside a graph, it has no messages and no checkpointer."""

    def __init__(self, config: Mapping[str, Any], call_id: str | None) -> None:
        self._settings = settings = config.get("configurable") or {}
        self._call_id = call_id
        thread = settings.get("thread_id")
        self.thread = None if thread in (None, "") else str(thread)
        self.saver: Any = settings.get("__pregel_checkpointer")
        # The messages before the one that makes the call.
        self.conversation: list[BaseMessage] = []
        self._message: AIMessage | None = None
        self._is_own_task = False
        if read := settings.get("__pregel_read"):
            self._find_message(self._input(read, (config.get("metadata") or {}).get("langgraph_path", ())))
        elif self.saver:
            # Other calls may share the task, and a pause would run them twice.
            raise RuntimeError(
                "margingate cannot read a graph's state in this version of LangGraph. Install LangGraph 1.1"
            )

    def _input(self, read: Any, path: Any) -> Any:
        if len(path) > 1 and path[0] == "__pregel_push":
            if not isinstance(path[1], int):
                self._is_own_task = True
            else:
                sent = read(SENDS, False)[path[1]].arg
                if isinstance(sent, dict) and sent.get("__type") == "tool_call_with_context":
                    self._is_own_task = True
                    return sent["state"]
                if not (isinstance(sent, list) and len(sent) == 1 and isinstance(sent[0], dict)):
                    return sent
                self._is_own_task = True
        _, channels, *_ = read.args
        return read(list(channels), False)

    def _find_message(self, state: Any) -> None:
        for messages in _lists_in(state):
            at = next((at for at in reversed(range(len(messages))) if isinstance(messages[at], AIMessage)), None)
            if at is not None and any(call["id"] == self._call_id for call in messages[at].tool_calls):
                self.conversation, self._message = messages[:at], messages[at]
                return

    @property
    def written(self) -> dict[str, Any]:
        """The call's arguments as the model wrote them."""
        calls = self._message.tool_calls if self._message else []
        return next((call["args"] for call in calls if call["id"] == self._call_id), {})

    @property
    def is_shared(self) -> bool:
        """Whether the task runs other calls too. Resuming reruns the whole task, so pausing would run those twice."""
        return not self._is_own_task and self._message is not None and len(self._message.tool_calls) > 1

    @property
    def turn(self) -> str | None:
        """The call's turn id. It prefers the id of the model's message, which survives forks and new runs."""
        if self._message and self._message.id:
            return json.dumps([self.thread, self._message.id], separators=(",", ":"))
        return self._settings.get("__pregel_task_id") if self.saver else None

    @property
    def checkpoint(self) -> dict[str, Any]:
        """The checkpoint that the step started from, and restarts from when it is resumed."""
        ids, namespace = self._settings.get("checkpoint_map", {}), self._settings.get("checkpoint_ns", "")
        checkpoint_id = ids.get(namespace.rpartition("|")[0])
        # A task started by another task uses the checkpoint of their graph.
        graph = next((graph for graph, each in ids.items() if each == checkpoint_id), "")
        thread = self._settings.get("thread_id")
        return {"configurable": {"thread_id": thread, "checkpoint_id": checkpoint_id, "checkpoint_ns": graph}}


def interrupts_in(saved: Any) -> list[Any]:
    """The values of the interrupts that were raised in the step after a checkpoint."""
    raised = [value for _, channel, value in saved.pending_writes or () if channel == INTERRUPT]
    each = [one for value in raised for one in (value if isinstance(value, list | tuple) else [value])]
    return [getattr(one, "value", None) for one in each]


def finished_before(saved: Any, config: Mapping[str, Any]) -> dict[str, Any]:
    """This task's writes, if it finished and another task in its step then paused.

    LangGraph reruns such a task in a subgraph, or when the graph is resumed from a named checkpoint.
    """
    if not (saved and interrupts_in(saved)):
        return {}
    own = config["configurable"].get("__pregel_task_id")
    return {channel: value for task, channel, value in saved.pending_writes if task == own}


def result_in(writes: Mapping[str, Any], call_id: str | None) -> object:
    """The tool result that reproduces `writes`, or None if they contain no result for this call."""
    update = {channel: value for channel, value in writes.items() if not channel.startswith(("__", "branch:"))}
    for messages in _lists_in(update):
        for message in messages:
            if isinstance(message, ToolMessage) and message.tool_call_id == call_id:
                return message if len(update) == len(messages) == 1 else Command(update=update)
    return None


def forked_from(saved: Any) -> Any:
    """The checkpoint that `saved` was forked from. Editing a paused graph's state leaves the interrupts there."""
    return saved.parent_config if saved.metadata.get("source") in ("update", "fork") else None
