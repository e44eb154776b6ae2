import asyncio
import contextvars
import math
import threading
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import ANY

import pytest

from margingate import Session, guard, tool_call

from .stub import PATIENCE_S


def run(main):
    return asyncio.run(asyncio.wait_for(main(), PATIENCE_S))


def acquire(semaphore, times=1):
    return asyncio.to_thread(lambda: all(semaphore.acquire(timeout=PATIENCE_S) for _ in range(times)))


def test_many_calls_wait_at_once_and_cancelling_them_hangs_up_and_runs_nothing(stub):
    ran, errors = [], []

    @guard(stub.client, "g", on_error=errors.append, run_unchecked_when_gate_is_down=True)
    async def send(ask):
        ran.append(ask)

    async def main():
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(1))
        waiting = [asyncio.create_task(send(True)) for _ in range(60)]
        assert await acquire(stub.held, 60)
        await send(False)
        for task in waiting:
            task.cancel()
        await asyncio.wait(waiting)
        assert all(task.cancelled() for task in waiting)
        assert await acquire(stub.hung_up, 60)

    run(main)
    assert (ran, errors) == ([False], [])


def test_a_plain_callback_that_blocks_leaves_the_loop_running_and_sees_its_context(stub):
    began, freed, user = threading.Semaphore(0), threading.Event(), contextvars.ContextVar("user")

    def context(_):
        began.release()
        return [freed.wait(PATIENCE_S), user.get()]

    async def group(_):
        return "task"

    @guard(stub.client, "g", context=context, group=lambda call: group(call))
    async def send():
        return "sent"

    async def main():
        user.set("kim")
        call = asyncio.create_task(send())
        await acquire(began)
        freed.set()
        return await call

    assert run(main) == "sent"
    assert [(check["context"], check["group"]) for check in stub.sent()] == [([True, "kim"], "task")]


@pytest.mark.parametrize("is_cancelled", [False, True])
def test_a_callback_that_hangs_is_cancelled_with_its_call_or_at_its_deadline(stub, is_cancelled):
    async def main():
        began, stopped = asyncio.Event(), asyncio.Event()

        async def context(_):
            began.set()
            try:
                await asyncio.Future()
            except asyncio.CancelledError:
                stopped.set()
                # Ignoring the cancellation must not delay the call either.
                await asyncio.Future()

        @guard(stub.client, "g", context=context, callback_timeout=math.inf if is_cancelled else 0.05)
        async def send():
            pass

        task = asyncio.create_task(send())
        await began.wait()
        if is_cancelled:
            task.cancel()
        await asyncio.wait([task])
        await stopped.wait()
        return "cancelled" if task.cancelled() else task.result().details.error.code

    assert run(main) == ("cancelled" if is_cancelled else "Timeout")
    assert stub.requests == []


def test_a_callback_that_runs_dry_is_a_refusal(stub):
    @guard(stub.client, "g", context=lambda _: next(iter([])))
    async def send():
        pass

    assert run(send).details.why == "failed"


@pytest.mark.parametrize(("during", "runs"), [("observer", []), ("function", ["began"])])
def test_a_move_is_done_though_its_call_is_cancelled_again_and_again(stub, during, runs):
    ran = []

    async def main():
        reached = asyncio.Event()

        async def stall(where):
            if where == during:
                reached.set()
                await asyncio.Future()

        session = Session("s", read=lambda: {"actors": ["a"], "state": 1}, refresh="stale")

        @guard(stub.client, "g", session=session, on_decision=lambda *_: stall("observer"))
        async def climb():
            ran.append("began")
            await stall("function")

        others = asyncio.all_tasks()
        task = asyncio.create_task(climb())
        await reached.wait()
        for _ in range(5):
            task.cancel()
            await asyncio.sleep(0)
        assert task.cancelled()
        await asyncio.wait(asyncio.all_tasks() - others)

    run(main)
    assert ran == runs
    assert stub.sent("/gates/g/sessions/s") == [{"actors": ["a"], "state": 1, "done": ["d1"], "readMs": ANY}]


@pytest.mark.parametrize("observer", ["on_decision", "on_error"])
def test_a_call_that_its_own_observer_cancels_does_not_begin(stub, observer):
    ran = []
    if observer == "on_error":
        stub.script = lambda handler: handler.reply({}, 503)

    async def stop(*_):
        asyncio.current_task().cancel()

    @guard(stub.client, "g", run_unchecked_when_gate_is_down=True, **{observer: stop})
    async def send():
        ran.append("began")

    with pytest.raises(asyncio.CancelledError):
        run(send)
    assert ran == []


def test_a_coroutine_behind_a_plain_wrapper_does_not_outlive_its_move(stub):
    ran = []

    async def climb():
        ran.append("began")

    decorate = guard(stub.client, "g", action="climb", session=Session("s", read=lambda: {"actors": [], "state": 1}))

    async def main():
        await decorate(lambda: climb())()

    with pytest.raises(TypeError, match="coroutine"):
        run(main)
    assert ran == []
    decorate(lambda: asyncio.run(climb()))()
    assert ran == ["began"]


def test_a_resumed_block_that_its_call_escapes_is_logged(stub, caplog):
    @guard(stub.client, "g")
    async def send():
        pass

    async def main():
        with tool_call("in a task", resumed=True):
            task = asyncio.create_task(send())
        await task
        with tool_call("awaited later", resumed=True):
            late = send()
        await late
        with tool_call("no guard"):
            pass

    run(main)
    assert [message.partition(":")[0] for message in caplog.messages] == ['tool_call("awaited later")']


def test_calls_side_by_side_keep_their_own_ids(stub):
    @guard(stub.client, "g")
    async def send(to):
        pass

    async def named(to):
        with tool_call(to) as call:
            await asyncio.sleep(0)
            await send(to)
        return call.decision["action"]["args"]["to"]

    async def main():
        return await asyncio.gather(*map(named, "abc"))

    assert run(main) == ["a", "b", "c"]
    assert sorted(check["callId"] + check["candidates"][0]["args"]["to"] for check in stub.sent()) == ["aa", "bb", "cc"]
