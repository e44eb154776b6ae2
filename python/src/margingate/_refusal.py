import json
from dataclasses import dataclass, field
from typing import Literal

from ._error import GateError
from ._replies import ApprovalStatus, CheckReply

Why = Literal["blocked", "failed", "pending", "denied", "expired", "used"]


def advice_for(error: Exception) -> str:
    """Advice for a call that could not be checked. It hides the cause from the model, and says what to try next."""
    if isinstance(error, GateError):
        if error.status == 413 or error.code == "LimitExceeded":
            return "It is too large to be checked. Make it smaller, or tell a person."
        if error.code == "TooManyApprovals":
            return "Nobody can be asked now, since the queue of approvals is full. Tell a person, or try again later."
        if error.field and error.field.startswith("candidates"):
            return "It cannot be checked with these arguments. Change them, or tell a person."
    return "It could not be checked. Tell a person, or try again later."


def approval_feedback(approval: ApprovalStatus) -> str:
    if approval["state"] == "denied" and approval.get("note"):
        return f"{approval['feedback']} Their note: {json.dumps(approval['note'], ensure_ascii=False)}."
    return approval["feedback"]


@dataclass(frozen=True)
class RefusalDetails:
    """Why a call did not run.

    `why` is "blocked" if the gate refused the call, and "failed" if the call could not be checked. Its other values
    give the state of the call's approval.
    """

    why: Why
    call_id: str
    decision: CheckReply | None = field(default=None, repr=False)
    approval: ApprovalStatus | None = field(default=None, repr=False)
    error: Exception | None = field(default=None, repr=False)


class Refusal(str):
    """The result of a call that did not run. It is a string of feedback, so any framework can pass it to the model."""

    __slots__ = ("_details",)
    _details: RefusalDetails

    def __new__(cls, feedback: str, details: RefusalDetails) -> "Refusal":
        refusal = super().__new__(cls, feedback)
        refusal._details = details
        return refusal

    @property
    def feedback(self) -> str:
        return str(self)

    @property
    def details(self) -> RefusalDetails:
        """For your own code. A model that saw scores and thresholds could use them to get past the gate."""
        return self._details

    def __reduce__(self) -> tuple[object, ...]:
        # A copy must still be a Refusal, but must not carry scores or tokens into a stored conversation.
        return Refusal, (self.feedback, RefusalDetails(self._details.why, self._details.call_id))
