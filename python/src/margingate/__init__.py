"""The client for a margingate worker, and `guard`, which puts a gate in front of a function."""

from ._client import AsyncClient, Client
from ._error import GateError
from ._guard import guard, tool_call
from ._options import Call, Probe, Session, ToolCall
from ._refusal import Refusal, RefusalDetails
from ._replies import Action, ApprovalStatus, CheckReply

__all__ = [
    "Action",
    "ApprovalStatus",
    "AsyncClient",
    "Call",
    "CheckReply",
    "Client",
    "GateError",
    "Probe",
    "Refusal",
    "RefusalDetails",
    "Session",
    "ToolCall",
    "guard",
    "tool_call",
]
