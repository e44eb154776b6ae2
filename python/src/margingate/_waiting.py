"""The two ways to wait. All else is written once, as coroutines, which under `Blocking` never suspend."""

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
    """Work in a thread of its own. In a pool, calls that wait for people would keep all others waiting too."""

    def __init__(self, work: Callable[[], object], on_end: Callable[[], object]) -> None:
        self._result: object = None
        self._error: BaseException | None = None
        context = contextvars.copy_context()
        threading.Thread(target=context.run, args=(self._run, work, on_end), name="margingate", daemon=True).start()

    def _run(self, work: Callable[[], object], on_end: Callable[[], object]) -> None:
        try:
            self._result = work()
        except BaseException as error:
            # Kept out of any future: asyncio cannot carry every exception.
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
        """The result of `work`, or a Timeout. Only another thread can be left behind, so with no limit it runs here."""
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
            raise TypeError("a plain function's guard cannot await a callback: make both plain, or the function async")
        return result

    async def shield(self, step: Coroutine[Any, Any, None], patience: float) -> None:
        """Waits for a step for `patience` seconds at most, after which it goes on by itself."""
        ended = threading.Event()
        _Job(lambda: run_blocking(step), ended.set)
        ended.wait(patience)


class Asyncio:
    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)

    async def call(self, what: str, work: Callable[[], object], timeout: float) -> Any:
        task = asyncio.create_task(self._result_of(work))
        try:
            # wait_for would wait for work that ignores its cancellation, and before Python 3.12 can swallow ours.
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

    async def shield(self, step: Coroutine[Any, Any, None], patience: float) -> None:
        """The step also goes on if the caller is cancelled."""
        task = asyncio.create_task(step)
        _shielded.add(task)
        task.add_done_callback(_shielded.discard)
        await asyncio.wait([task], timeout=patience)


Waiting = Blocking | Asyncio


def run_blocking(steps: Coroutine[Any, Any, T]) -> T:
    """Runs a coroutine that waits only through `Blocking`. It needs no event loop, and disturbs none."""
    try:
        steps.send(None)
    except StopIteration as end:
        return cast(T, end.value)
    steps.close()
    raise RuntimeError("a blocking call tried to suspend")
