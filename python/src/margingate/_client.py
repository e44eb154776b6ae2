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

# The longest that the worker keeps a poll for an approval open.
LONGEST_WAIT_S = 60
# The shortest time between polls. A poll returns early in an outage, or when the worker has too many open.
PAUSE_S = 1
# How far this machine's clock may differ from the worker's, which decides when an approval expires.
SKEW_S = 60
# In UTF-16 code units, as the worker counts.
LONGEST_ID = 256


def _short_id(id: object) -> object:
    """Hashes an id that is too long for the worker, as client/ids.ts does. Some providers' call ids are very long."""
    if isinstance(id, str) and len(id.encode("utf-16-le", "surrogatepass")) // 2 > LONGEST_ID:
        return f"sha256:{hashlib.sha256(id.encode(errors='surrogatepass')).hexdigest()}"
    return id


def _as_json(candidate: Mapping[str, Any]) -> Mapping[str, Any]:
    args: dict[str, Any] = {}
    for name, value in candidate.get("args", {}).items():
        args |= copy_and_json({name: value}, name)[1]
    return {**candidate, "args": args} if args else candidate


def _segment(name: str, value: str) -> str:
    # An empty or dot segment would change the route, even if it were escaped.
    if not isinstance(value, str) or value in ("", ".", ".."):
        remedy = 'Use a non-empty string other than "." or ".."'
        raise GateError("InvalidArgument", f"{name}: {value!r} cannot be part of a URL path. {remedy}")
    return quote(value, safe="")


def _session_path(gate: str, id: str) -> str:
    return f"/gates/{_segment('gate', gate)}/sessions/{_segment('session', id)}"


def _may_be_open(approval: ApprovalStatus) -> bool:
    try:
        return time.time() < datetime.fromisoformat(approval["expiresAt"].replace("Z", "+00:00")).timestamp() + SKEW_S
    except ValueError:
        return False


class AsyncClient:
    """An asyncio client for a margingate worker. Requests and replies are dicts, with the HTTP API's field names.

    Every method raises `GateError` unless it gets a well-formed 200 reply. No method retries, because a check may use
    up an approval.

    `key` is an API key or a person's token, or None if a proxy authenticates the caller. `headers` adds headers, and
    may be a function that is called for each request. `timeout` limits each whole request, in seconds.

    The client reads HTTPS_PROXY, HTTP_PROXY and NO_PROXY, in upper or lower case, when it is created. A proxy's address
    must start with http://, and may contain a login. NO_PROXY accepts *, domains, addresses, and ranges such as
    10.0.0.0/8. Loopback addresses never use a proxy. An idle connection is kept for reuse for 4 seconds.
    """

    def __init__(self, url: str, key: str | None, *, headers: Headers | None = None, timeout: float = 10) -> None:
        self._transport = Transport(url, key, headers or {}, timeout)
        self._waiting: Waiting = Asyncio()

    async def check(self, request: Mapping[str, Any], *, timeout: float | None = None) -> CheckReply:
        """Sends a check, and raises if the reply passes an action that was not sent."""
        if "candidates" in request:
            request = {**request, "candidates": [_as_json(candidate) for candidate in request["candidates"]]}
        ids = {name: _short_id(request[name]) for name in ("callId", "group", "turn") if name in request}
        sent = to_wire({**request, **ids})
        return check_reply(await self._transport.send(self._waiting, "POST", "/check", sent, timeout), from_wire(sent))

    async def open_approval(
        self, decision_id: str, action: Action | None = None, *, timeout: float | None = None
    ) -> ApprovalStatus:
        """Asks a person about a decision. Repeating the request returns the same approval.

        Include `action` to show the approver arguments that the ledger redacts.
        """
        request = given(decisionId=decision_id, action=action)
        return approval_reply(await self.request("POST", "/approvals", request, timeout=timeout))

    async def approval(self, id: str, *, wait: float = 0, timeout: float | None = None) -> ApprovalStatus:
        """Reads an approval. With `wait`, it waits up to that many seconds (at most 60) for a person to answer."""
        seconds = min(wait, LONGEST_WAIT_S)
        timeout = checked_timeout(self._transport.timeout if timeout is None else timeout) + seconds
        path = f"/approvals/{_segment('id', id)}?wait={seconds:.3f}"
        return approval_reply(await self.request("GET", path, timeout=timeout), id)

    async def await_answer(self, approval: ApprovalStatus, *, wait: float = math.inf) -> ApprovalStatus:
        """Waits until an approval is answered or expires, and returns it.

        If `wait` seconds pass first, it returns the approval still pending. It keeps polling through outages.
        """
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
        """Labels past decisions. Pass `{"decisionId": id, "unsafe": False}`, or a list of such dicts."""
        body = await self.request("POST", "/outcomes", outcomes, timeout=timeout)
        return with_fields(body, "outcomes", recorded=int, repeated=int, refused=list)

    async def put_session(
        self, gate: str, id: str, update: Mapping[str, Any], *, timeout: float | None = None
    ) -> dict[str, Any]:
        """Stores a session's `actors` and `state`. `update["done"]` lists the decisions whose actions have finished."""
        return session_reply(await self.request("PUT", _session_path(gate, id), update, timeout=timeout))

    async def session(self, gate: str, id: str, *, timeout: float | None = None) -> dict[str, Any]:
        return session_reply(await self.request("GET", _session_path(gate, id), timeout=timeout))

    async def delete_session(self, gate: str, id: str, *, timeout: float | None = None) -> None:
        await self.request("DELETE", _session_path(gate, id), timeout=timeout)

    async def request(self, method: Method, path: str, body: object = None, *, timeout: float | None = None) -> Any:
        """Calls any route. The reply's shape is not checked, and infinite numbers in it remain strings."""
        return await self._transport.send(self._waiting, method, path, None if body is None else to_wire(body), timeout)


def _blocking(
    method: Callable[Concatenate[AsyncClient, P], Coroutine[Any, Any, T]],
) -> Callable[Concatenate["Client", P], T]:
    @functools.wraps(method)
    def block(client: "Client", /, *args: P.args, **kwargs: P.kwargs) -> T:
        return run_blocking(method(client._steps, *args, **kwargs))

    return block


class Client:
    """A blocking version of `AsyncClient`. `guard` accepts either client, for both sync and async functions."""

    def __init__(self, url: str, key: str | None, *, headers: Headers | None = None, timeout: float = 10) -> None:
        self._steps: AsyncClient = with_waiting(Blocking(), AsyncClient(url, key, headers=headers, timeout=timeout))

    check = _blocking(AsyncClient.check)
    open_approval = _blocking(AsyncClient.open_approval)
    approval = _blocking(AsyncClient.approval)
    await_answer = _blocking(AsyncClient.await_answer)
    outcomes = _blocking(AsyncClient.outcomes)
    put_session = _blocking(AsyncClient.put_session)
    session = _blocking(AsyncClient.session)
    delete_session = _blocking(AsyncClient.delete_session)
    request = _blocking(AsyncClient.request)


def with_waiting(waiting: Waiting, client: Client | AsyncClient) -> AsyncClient:
    """A copy of a client that waits in the given way: by blocking, or under asyncio."""
    clone = copy.copy(client._steps if isinstance(client, Client) else client)
    clone._waiting = waiting
    return clone
