import copy
import functools
import hashlib
import math
import time
from collections.abc import Callable, Coroutine, Mapping, Sequence
from datetime import datetime
from typing import Any, Concatenate, ParamSpec, TypeVar
from urllib.parse import quote

from ._error import GateError
from ._json import from_wire, given, to_wire
from ._replies import Action, ApprovalStatus, CheckReply, approval_reply, check_reply, session_reply, with_fields
from ._transport import Headers, Method, Transport, checked_timeout
from ._values import copy_and_json
from ._waiting import Asyncio, Blocking, Waiting, run_blocking

P = ParamSpec("P")
T = TypeVar("T")

# The longest that the worker holds a request for an approval.
LONGEST_WAIT_S = 60
# Between polls that came back early, as they do in an outage or when the worker holds too many.
PAUSE_S = 1
# The worker's clock says when an approval expires, and this one may differ.
SKEW_S = 60
# In UTF-16 code units, as the worker counts.
LONGEST_ID = 256


def _short_id(id: object) -> object:
    """Some providers put a signature of a thousand characters in a call's id. It is shortened as in client/ids.ts."""
    if isinstance(id, str) and len(id.encode("utf-16-le", "surrogatepass")) // 2 > LONGEST_ID:
        return f"sha256:{hashlib.sha256(id.encode(errors='surrogatepass')).hexdigest()}"
    return id


def _as_json(candidate: Mapping[str, Any]) -> Mapping[str, Any]:
    args: dict[str, Any] = {}
    for name, value in candidate.get("args", {}).items():
        args |= copy_and_json({name: value}, name)[1]
    return {**candidate, "args": args} if args else candidate


def _segment(name: str, value: str) -> str:
    # Even escaped, these would lead to another route.
    if not isinstance(value, str) or value in ("", ".", ".."):
        raise GateError("InvalidArgument", f"{name}: {value!r} cannot be part of a path")
    return quote(value, safe="")


def _session_path(gate: str, id: str) -> str:
    return f"/gates/{_segment('gate', gate)}/sessions/{_segment('session', id)}"


def _may_be_open(approval: ApprovalStatus) -> bool:
    try:
        return time.time() < datetime.fromisoformat(approval["expiresAt"].replace("Z", "+00:00")).timestamp() + SKEW_S
    except ValueError:
        return False


class AsyncClient:
    """Every method raises `GateError` unless it gets a well-formed 200. None retries: a check may spend an approval.

    `key` is an API key or a person's token; None if a proxy says who is calling. `headers` may be a function, which is
    asked for each request. `timeout` is in seconds, for a whole request.
    """

    def __init__(self, url: str, key: str | None, *, headers: Headers | None = None, timeout: float = 10) -> None:
        self._transport = Transport(url, key, headers or {}, timeout)
        self._waiting: Waiting = Asyncio()

    async def check(self, request: Mapping[str, Any], *, timeout: float | None = None) -> CheckReply:
        """A PASS is returned only if its `action` is the candidate that was sent."""
        if "candidates" in request:
            request = {**request, "candidates": [_as_json(candidate) for candidate in request["candidates"]]}
        ids = {name: _short_id(request[name]) for name in ("callId", "group", "turn") if name in request}
        sent = to_wire({**request, **ids})
        return check_reply(await self._transport.send(self._waiting, "POST", "/check", sent, timeout), from_wire(sent))

    async def open_approval(
        self, decision_id: str, action: Action | None = None, *, timeout: float | None = None
    ) -> ApprovalStatus:
        """`action` shows the approver arguments that the ledger redacts. Opening it again gives the same approval."""
        request = given(decisionId=decision_id, action=action)
        return approval_reply(await self.request("POST", "/approvals", request, timeout=timeout))

    async def approval(self, id: str, *, wait: float = 0, timeout: float | None = None) -> ApprovalStatus:
        """With `wait`, a pending approval is held until it is answered, for that many seconds and at most 60."""
        seconds = min(wait, LONGEST_WAIT_S)
        timeout = checked_timeout(self._transport.timeout if timeout is None else timeout) + seconds
        path = f"/approvals/{_segment('id', id)}?wait={seconds:.3f}"
        return approval_reply(await self.request("GET", path, timeout=timeout), id)

    async def await_answer(self, approval: ApprovalStatus, *, wait: float = math.inf) -> ApprovalStatus:
        """The approval once it is no longer pending, or as it stands after `wait` seconds. It outlasts outages."""
        deadline = time.monotonic() + wait
        while approval["state"] == "pending" and (began := time.monotonic()) < deadline:
            may_be_open = _may_be_open(approval)
            try:
                approval = await self.approval(approval["id"], wait=deadline - began)
            except GateError as error:
                if not (may_be_open and (error.is_outage or error.code == "RateLimited")):
                    raise
            if approval["state"] == "pending":
                await self._waiting.sleep(max(0, min(began + PAUSE_S, deadline) - time.monotonic()))
        return approval

    async def outcomes(
        self, outcomes: Mapping[str, Any] | Sequence[Mapping[str, Any]], *, timeout: float | None = None
    ) -> dict[str, Any]:
        """Reports what happened, as `{"decisionId": id, "unsafe": False}` or a list of such."""
        body = await self.request("POST", "/outcomes", outcomes, timeout=timeout)
        return with_fields(body, "outcomes", recorded=int, repeated=int, refused=list)

    async def put_session(
        self, gate: str, id: str, update: Mapping[str, Any], *, timeout: float | None = None
    ) -> dict[str, Any]:
        """`update` has `actors`, `state`, and as `done` the ids of decisions whose moves have ended."""
        return session_reply(await self.request("PUT", _session_path(gate, id), update, timeout=timeout))

    async def session(self, gate: str, id: str, *, timeout: float | None = None) -> dict[str, Any]:
        return session_reply(await self.request("GET", _session_path(gate, id), timeout=timeout))

    async def delete_session(self, gate: str, id: str, *, timeout: float | None = None) -> None:
        await self.request("DELETE", _session_path(gate, id), timeout=timeout)

    async def request(self, method: Method, path: str, body: object = None, *, timeout: float | None = None) -> Any:
        """Any other route. The reply's shape is not checked, and its infinities stay text."""
        return await self._transport.send(self._waiting, method, path, None if body is None else to_wire(body), timeout)


def _blocking(
    method: Callable[Concatenate[AsyncClient, P], Coroutine[Any, Any, T]],
) -> Callable[Concatenate["Client", P], T]:
    @functools.wraps(method)
    def block(client: "Client", /, *args: P.args, **kwargs: P.kwargs) -> T:
        return run_blocking(method(client._steps, *args, **kwargs))

    return block


class Client:
    """`AsyncClient`, with methods that block. `guard` takes either, for plain and async functions alike."""

    def __init__(self, url: str, key: str | None, *, headers: Headers | None = None, timeout: float = 10) -> None:
        self._steps: AsyncClient = waiting_by(Blocking(), AsyncClient(url, key, headers=headers, timeout=timeout))

    check = _blocking(AsyncClient.check)
    open_approval = _blocking(AsyncClient.open_approval)
    approval = _blocking(AsyncClient.approval)
    await_answer = _blocking(AsyncClient.await_answer)
    outcomes = _blocking(AsyncClient.outcomes)
    put_session = _blocking(AsyncClient.put_session)
    session = _blocking(AsyncClient.session)
    delete_session = _blocking(AsyncClient.delete_session)
    request = _blocking(AsyncClient.request)


def waiting_by(waiting: Waiting, client: Client | AsyncClient) -> AsyncClient:
    """A client of the same worker, with the same key, that waits in the given way."""
    twin = copy.copy(client._steps if isinstance(client, Client) else client)
    twin._waiting = waiting
    return twin
