import asyncio

import pytest
from agents import Agent, RunConfig, RunContextWrapper, RunHooks, Runner, RunState, set_trace_processors

from margingate import _clear
from margingate.openai_agents import gated_tool

from .airline import BOOKED, BOOKING, client
from .scripted import Scripted

REFUND = ("refund", {"dollars": 500})
CANCEL = ("cancel", {"booking": "B7"})

# Traces are made, and sent nowhere.
set_trace_processors([])


def agent_of(airline, *turns, **options):
    gated = gated_tool(client, "airline", **{"tool": {"strict_mode": False}} | airline.options | options)
    tools = [gated(function) for function in (airline.book, airline.cancel, airline.refund)]
    return Agent("agent", model=Scripted(*turns), tools=tools)


def run(agent, given="Help me.", **settings):
    return asyncio.run(Runner.run(agent, given, **settings))


def resume(agent, result, **settings):
    """Restores the run from its stored text, as another process would."""
    state = asyncio.run(RunState.from_string(agent, result.to_state().to_string()))
    for interruption in state.get_interruptions():
        state.approve(interruption)
    return run(agent, state, **settings)


def outputs(result):
    return [item.output for item in result.new_items if item.type == "tool_call_output_item"]


def test_typed_arguments_are_checked_once_as_json_and_run_as_they_were_checked(airline):
    agent = agent_of(airline, [("book", BOOKING)], context=airline.meddle, transcript=True)
    assert outputs(run(agent, run_config=RunConfig(group_id="chat-1"))) == ["booked"]
    assert (airline.ran, len(airline.decisions)) == ([BOOKED], 1)
    record = airline.recorded()
    assert record["action"]["args"] == BOOKING | {"bags": 1}
    assert (record["group"], record["transcript"]) == ("chat-1", [{"role": "user", "content": "Help me."}])


def test_a_rejection_is_the_tools_output(airline):
    [output] = outputs(run(agent_of(airline, [("refund", {"dollars": 5000})])))
    assert "Too much." in output
    assert airline.ran == []


@pytest.mark.parametrize("is_traced", [True, False])
def test_a_certified_call_and_an_approved_one_each_run_once(airline, is_traced):
    config = RunConfig(tracing_disabled=not is_traced)
    paused = run(agent_of(airline, [CANCEL, REFUND], context=lambda _: {"n": 1}), run_config=config)
    assert ([each.name for each in paused.interruptions], airline.ran) == (["refund"], ["B7"])
    shown = airline.answer("approve")
    agent = agent_of(airline, context=lambda _: {"n": 2})
    assert resume(agent, paused, run_config=config).final_output == "Done."
    assert "has been used" in outputs(resume(agent, paused, run_config=config))[-1]
    assert airline.ran == ["B7", shown]


def test_the_sdks_own_approval_runs_nothing(airline):
    agent = agent_of(airline, [REFUND])
    assert "has been asked" in outputs(resume(agent, run(agent)))[-1]
    assert (airline.ran, len(airline.approvals)) == ([], 1)


def test_a_denial_outlasts_a_new_default(airline):
    agent = agent_of(airline, [REFUND], [CANCEL, REFUND])
    paused = run(agent)
    airline.answer("deny")
    assert sum("declined" in output for output in outputs(resume(agent, paused))) == 2
    assert len(airline.approvals) == 1


def test_a_tool_that_starts_late_is_checked_again(airline, monkeypatch):
    booking = {"flown": False}

    class Late(RunHooks):
        async def on_tool_start(self, *_):
            booking["flown"] = True
            monkeypatch.setattr(_clear, "PASS_S", 0)

    [output] = outputs(run(agent_of(airline, [CANCEL], context=lambda _: booking), hooks=Late()))
    assert "It has flown." in output
    assert ([each["decision"] for each in airline.decisions], airline.ran) == (["PASS", "REJECT_RULE"], [])


def test_a_tools_own_approval_comes_first_and_the_gate_still_decides(airline):
    agent = agent_of(airline, [("refund", {"dollars": 5000})], tool={"needs_approval": True, "strict_mode": False})
    paused = run(agent)
    assert airline.decisions == []
    assert "Too much." in outputs(resume(agent, paused))[-1]


def test_the_context_is_not_sent_and_bad_arguments_are_left_to_the_sdk(airline):
    @gated_tool(client, "airline", tool={"name_override": "peek"}, **airline.options)
    async def look(ctx: RunContextWrapper[str], dollars: int) -> str:
        """Looks."""
        return f"{ctx.context} {ctx.tool_call_id}"

    model = Scripted([("peek", {"dollars": 1}), ("peek", {"dollars": "many"})])
    good, bad = outputs(run(Agent("agent", model=model, tools=[look]), context="mine"))
    assert (good, look.description, list(look.params_json_schema["properties"])) == ("mine c0", "Looks.", ["dollars"])
    assert "Invalid JSON input" in bad
    assert airline.recorded()["action"] == {"name": "peek", "args": {"dollars": 1}}


def test_a_type_that_cannot_be_sent_fails_at_once():
    def upload(data: bytes) -> None: ...

    with pytest.raises(TypeError, match='"data" contains a bytes'):
        gated_tool(client, "airline")(upload)
