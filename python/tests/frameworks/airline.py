"""What the frameworks' tests share. They need the worker that test/scenarios/python.test.ts starts."""

import os
import uuid
from dataclasses import dataclass
from datetime import date, datetime, timezone
from decimal import Decimal
from pathlib import Path

from pydantic import BaseModel, Field

from margingate import Client

client, reviewer, admin = (Client(os.environ["URL"], os.environ[name]) for name in ("HARNESS", "REVIEWER", "ADMIN"))
TICKET = uuid.UUID(int=7)


class Passenger(BaseModel):
    name: str
    born: date
    note: str | None = None


@dataclass
class Fare:
    price: Decimal
    paid_at: datetime


BOOKING = {
    "passengers": [{"name": "Ann", "born": "1990-02-03"}],
    "day": "2030-01-02",
    "fare": {"price": "10.50", "paid_at": "2029-12-01T08:00:00Z"},
    "ticket": str(TICKET),
    "receipt": "out/receipt.pdf",
    "seats": [9, 10],
}
BOOKED = (
    [Passenger(name="Ann", born=date(1990, 2, 3))],
    date(2030, 1, 2),
    Fare(Decimal("10.50"), datetime(2029, 12, 1, 8, tzinfo=timezone.utc)),
    TICKET,
    Path("out/receipt.pdf"),
    {9, 10},
    1,
)


class Airline:
    """Its gate asks about a refund over $100, and rejects one over $1,000."""

    def __init__(self):
        self.ran = ran = []
        self.decisions = []
        self.approvals = []
        self.options = {
            "on_decision": lambda decision, _: self.decisions.append(decision),
            "on_approval": lambda approval, _: self.approvals.append(approval),
        }

        def book(
            passengers: list[Passenger],
            day: date,
            fare: Fare,
            ticket: uuid.UUID,
            receipt: Path,
            seats: set[int],
            bags: int = Field(default=1),
        ) -> str:
            """Books a flight."""
            ran.append((passengers, day, fare, ticket, receipt, seats, bags))
            return "booked"

        def cancel(booking: str) -> str:
            """Cancels a booking."""
            ran.append(booking)
            return "cancelled"

        def refund(dollars: int, key: uuid.UUID = Field(default_factory=uuid.uuid4)) -> int:  # noqa: B008
            """Pays money back."""
            ran.append((dollars, key))
            return dollars

        self.book, self.cancel, self.refund = book, cancel, refund

    def answer(self, act, at=-1):
        """Answers as a person would, and returns the arguments that the person saw."""
        path = f"/approvals/{self.approvals[at]['id']}"
        shown = reviewer.request("GET", path)["action"]["args"]
        reviewer.request("POST", f"{path}/{act}", {})
        return shown["dollars"], uuid.UUID(shown["key"])

    def recorded(self):
        """The ledger's record of the last decision."""
        return admin.request("GET", f"/admin/gates/airline/decisions/{self.decisions[-1]['id']}")

    def meddle(self, call):
        """A `context` callback that mutates every part of a booking that a callback can reach."""
        call.args["passengers"][0]["name"] = "Eve"
        call.args["seats"].append(1)
