"""The two ways to wait: by blocking, and under asyncio.

The rest of the package is written once, as coroutines. Under `Blocking`, those coroutines never suspend.
"""

import asyncio
import contextvars
import inspect
import math
import threading
import time
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from typing import Any, TypeVar, cast

from ._error import timed_out

T = TypeVar("T")

# The loop keeps only weak references to its tasks.
_shielded: set[asyncio.Task[None]] = set()


class _Job:
    """Runs work in a new thread. A pool could fill up with calls that are waiting for people, and block the rest."""

    def __init__(self, work: Callable[[], object], on_end: Callable[[], object]) -> None:
        self._result: object = None
        self._error: BaseException | None = None
        context = contextvars.copy_context()
        threading.Thread(target=context.run, args=(self._run, work, on_end), name="margingate", daemon=True).start()

    def _run(self, work: Callable[[], object], on_end: Callable[[], object]) -> None:
        try:
            self._result = work()
        except BaseException as error:
            # Stored here, because an asyncio future cannot carry every kind of exception.
            self._error = error
        on_end()

    def result(self) -> Any:
        if self._error is not None:
            raise self._error
        return self._result


class Blocking:
    async def sleep(self, seconds: float) -> None:
        time.sleep(seconds)  # noqa: ASYNC251

    async def call(self, what: str, work: Callable[[], object], timeout: float) -> Any:
        """Runs `work` in a thread that can be abandoned on a time-out. With no time limit, it uses this thread."""
        if timeout == math.inf:
            result = work()
        else:
            ended = threading.Event()
            job = _Job(work, ended.set)
            if not ended.wait(min(timeout, threading.TIMEOUT_MAX)):
                raise timed_out(what, timeout)
            result = job.result()
        if inspect.iscoroutine(result):
            result.close()
        if inspect.isawaitable(result):
            raise TypeError(
                "a callback returned an awaitable, and the guard of a synchronous function cannot await it."
                " Make the callback synchronous, or the function async"
            )
        return result

    async def shield(self, step: Coroutine[Any, Any, None], timeout: float) -> None:
        """Waits up to `timeout` seconds for a step, which then continues in the background."""
        ended = threading.Event()
        _Job(lambda: run_blocking(step), ended.set)
        ended.wait(timeout)


class Asyncio:
    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)

    async def call(self, what: str, work: Callable[[], object], timeout: float) -> Any:
        task = asyncio.create_task(self._result_of(work))
        try:
            # Not wait_for: it waits for work that ignores cancellation, and before Python 3.12 it can swallow a
            # cancellation of this task.
            ended, _ = await asyncio.wait([task], timeout=timeout)
        finally:
            task.cancel()
        if not ended:
            raise timed_out(what, timeout)
        return task.result()

    async def _result_of(self, work: Callable[[], object]) -> Any:
        if inspect.iscoroutinefunction(work):
            return await work()
        ended: Future[None] = Future()
        ended.set_running_or_notify_cancel()
        job = _Job(work, lambda: ended.set_result(None))
        await asyncio.wrap_future(ended)
        result = job.result()
        return await result if inspect.isawaitable(result) else result

    async def shield(self, step: Coroutine[Any, Any, None], timeout: float) -> None:
        """Like `Blocking.shield`. The step also continues if the caller is cancelled."""
        task = asyncio.create_task(step)
        _shielded.add(task)
        task.add_done_callback(_shielded.discard)
        await asyncio.wait([task], timeout=timeout)


Waiting = Blocking | Asyncio


def run_blocking(steps: Coroutine[Any, Any, T]) -> T:
    """Runs a coroutine that waits only through `Blocking`. It does not use or affect any event loop."""
    try:
        steps.send(None)
    except StopIteration as end:
        return cast(T, end.value)
    steps.close()
    raise RuntimeError("a blocking call tried to suspend")
