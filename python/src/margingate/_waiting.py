"""The two ways to wait. All else is written once, as coroutines, which under `Blocking` never suspend."""

import asyncio
import contextvars
import inspect
import threading
import time
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from typing import Any, Protocol, TypeVar, cast

T = TypeVar("T")


class Waiting(Protocol):
    async def sleep(self, seconds: float) -> None: ...

    async def wait(self, job: "Job", timeout: float | None = None) -> bool:
        """Whether the job ended in time."""

    async def call(self, callback: Callable[..., Any], *args: object) -> Any:
        """The result of a user's callback."""

    async def shield(self, step: Coroutine[Any, Any, None]) -> None:
        """Runs a step to its end, even if the caller is cancelled."""


class Job:
    """Work in a thread of its own. In a pool, calls that wait for people would keep all others waiting too."""

    def __init__(self, work: Callable[[], object]) -> None:
        self.ended: Future[None] = Future()
        self.ended.set_running_or_notify_cancel()
        self._result: object = None
        self._error: BaseException | None = None
        context = contextvars.copy_context()
        threading.Thread(target=context.run, args=(self._run, work), name="margingate", daemon=True).start()

    def _run(self, work: Callable[[], object]) -> None:
        try:
            self._result = work()
        except BaseException as error:
            # Kept out of the future: asyncio cannot carry every exception.
            self._error = error
        self.ended.set_result(None)

    def result(self) -> Any:
        if self._error is not None:
            raise self._error
        return self._result


class Blocking:
    async def sleep(self, seconds: float) -> None:
        time.sleep(seconds)  # noqa: ASYNC251

    async def wait(self, job: Job, timeout: float | None = None) -> bool:
        ended = threading.Event()
        job.ended.add_done_callback(lambda _: ended.set())
        return ended.wait(timeout)

    async def call(self, callback: Callable[..., Any], *args: object) -> Any:
        result = callback(*args)
        if inspect.iscoroutine(result):
            result.close()
        if inspect.isawaitable(result):
            raise TypeError("a plain function's guard cannot await a callback: make both plain, or the function async")
        return result

    async def shield(self, step: Coroutine[Any, Any, None]) -> None:
        await step


class Asyncio:
    def __init__(self) -> None:
        # The loop keeps only weak references to its tasks.
        self._shielded: set[asyncio.Task[None]] = set()

    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)

    async def wait(self, job: Job, timeout: float | None = None) -> bool:
        ended = asyncio.wrap_future(job.ended)
        try:
            # Before Python 3.12, wait_for can swallow a cancellation.
            await asyncio.wait([ended], timeout=timeout)
            return ended.done()
        finally:
            ended.cancel()

    async def call(self, callback: Callable[..., Any], *args: object) -> Any:
        if inspect.iscoroutinefunction(callback):
            return await callback(*args)
        job = Job(lambda: callback(*args))
        await self.wait(job)
        result = job.result()
        return await result if inspect.isawaitable(result) else result

    async def shield(self, step: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(step)
        self._shielded.add(task)
        task.add_done_callback(self._shielded.discard)
        await asyncio.shield(task)


def run_blocking(steps: Coroutine[Any, Any, T]) -> T:
    """Runs a coroutine that waits only through `Blocking`. It needs no event loop, and disturbs none."""
    try:
        steps.send(None)
    except StopIteration as end:
        return cast(T, end.value)
    steps.close()
    raise RuntimeError("a blocking call tried to suspend")
