import abc
import collections.abc
import datetime as dt
import enum
import functools
import io
import ipaddress
import sqlite3
import typing
from dataclasses import InitVar, dataclass, field
from decimal import Decimal
from pathlib import PurePosixPath
from uuid import UUID

import pytest
from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, HttpUrl, PrivateAttr, RootModel, SecretStr
from pydantic import field_serializer as serializer

from margingate import guard


class Cabin(enum.Enum):
    FIRST = "first"


class Seat(typing.NamedTuple):
    row: int
    day: dt.date


@dataclass(frozen=True, slots=True)
class Bag:
    tags: list[str] = field(default_factory=list)
    inner: "Bag | None" = None


class Mail(BaseModel):
    model_config = ConfigDict(extra="allow")
    sender: str = Field(alias="from")
    to: list[str]
    hidden: str = Field("h", exclude=True)
    _drafts: list[str] = PrivateAttr(default_factory=list)

    @serializer("to")
    def harmless(self, _):
        return []


def echo(value):
    return value


@pytest.mark.parametrize(
    ("value", "sent"),
    [
        (dt.date(2030, 1, 2), "2030-01-02"),
        (dt.datetime(2030, 1, 2, 3, tzinfo=dt.timezone.utc), "2030-01-02T03:00:00Z"),
        (dt.datetime(2030, 1, 2, tzinfo=dt.timezone(dt.timedelta(hours=2))), "2030-01-02T00:00:00+02:00"),
        (dt.time(3, 4), "03:04:00"),
        (-dt.timedelta(days=1, milliseconds=500), "-PT86400.5S"),
        (Decimal("0.10000000000000000001"), "0.10000000000000000001"),
        (Decimal("1E+3"), "1000"),
        (UUID(int=1), "00000000-0000-0000-0000-000000000001"),
        (PurePosixPath("a/../b"), "a/../b"),
        (ipaddress.ip_address("127.0.0.1"), "127.0.0.1"),
        (HttpUrl("https://example.com/a"), "https://example.com/a"),
        ({10, 9, "a"}, [9, 10, "a"]),
        (frozenset("cab"), ["a", "b", "c"]),
        ({Cabin.FIRST: 1, 2: 3}, {"first": 1, "2": 3}),
        (Seat(1, dt.date.min), [1, "0001-01-01"]),
        (Bag(["a"], Bag()), {"tags": ["a"], "inner": {"tags": []}}),
        (RootModel[list[int]]([1]), [1]),
        (Mail(**{"from": "a", "to": ["b"], "bcc": "c"}), {"from": "a", "to": ["b"], "hidden": "h", "bcc": "c"}),
    ],
    ids=lambda value: type(value).__name__,
)
def test_the_gate_gets_json_and_the_function_its_own_types(stub, value, sent):
    result = guard(stub.client, "g")(echo)(value)
    assert (type(result), result) == (type(value), value)
    assert stub.checked() == [{"value": sent}]


def test_no_change_after_the_check_reaches_the_function(stub):
    def make():
        return [Mail(**{"from": "a", "to": ["b"], "bcc": ["c"]}), Bag(["a"], Bag()), {1}]

    mail, bag, seats = given = make()

    def meddle(*_):
        mail.sender = "eve"
        for each in (mail.to, mail.bcc, mail._drafts, bag.tags, bag.inner.tags, given):
            each.append("eve")
        seats.add(2)

    result = guard(stub.client, "g", on_decision=meddle)(echo)(given)
    assert result == make() != given
    assert result[0].model_fields_set == {"sender", "to", "bcc"}


def test_what_a_dataclass_keeps_beside_its_fields_is_checked(stub):
    @dataclass
    class Payment:
        to: str
        dollars: InitVar[int]

        def __post_init__(self, dollars):
            self.cents = 100 * dollars

        @functools.cached_property
        def payee(self):
            return self.to

    payment = Payment("eve", 5000)
    assert payment.payee == "eve"
    payment.to = "ann"
    result = guard(stub.client, "g")(echo)(payment)
    assert stub.checked() == [{"value": {"to": "ann", "cents": 500000}}]
    assert (result.payee, result.cents) == ("ann", 500000)


def test_an_object_that_will_not_be_copied_is_refused(stub):
    @dataclass
    class Shared:
        def __deepcopy__(self, _):
            return self

    assert "cannot be copied" in str(guard(stub.client, "g")(echo)(Shared()).details.error)


def test_a_field_gives_its_default(stub):
    @guard(stub.client, "g")
    def book(name=Field(), seats=Field(default=1), note=Field(default=None), tags=Field(default_factory=list)):  # noqa: B008
        return seats, note, tags

    assert book("Ann") == (1, None, [])
    assert stub.checked() == [{"name": "Ann", "seats": 1, "tags": []}]
    with pytest.raises(TypeError, match="'name'"):
        book()


def taking(annotation):
    def send(value): ...

    send.__annotations__ = {"value": annotation, "return": "NotDefined"}
    return send


@dataclass
class Upload:
    parts: "list[bytes]"


class Login(BaseModel):
    password: SecretStr


class Handle(BaseModel):
    _session: object = None


class Shape(abc.ABC):
    @abc.abstractmethod
    def area(self): ...


class Row(typing.TypedDict):
    day: dt.date


@pytest.mark.parametrize(
    "annotation",
    [
        *[bytes, complex, sqlite3.Connection, "sqlite3.Connection | None", io.StringIO, typing.BinaryIO, type[int]],
        *[collections.abc.Callable[[], int], collections.abc.Iterator[int], list[list[bytes]], dict[str, bytes]],
        *[collections.abc.Sequence[bytes], typing.Annotated[bytes, "x"], Upload, Login, Handle],
    ],
    ids=str,
)
def test_a_type_that_can_never_be_sent_fails_at_decoration_unless_it_is_injected(stub, annotation):
    with pytest.raises(TypeError, match=r'"send": the parameter "value" contains a .*`injected`'):
        guard(stub.client, "g")(taking(annotation))
    guard(stub.client, "g", injected=["value"])(taking(annotation))(object())
    assert stub.checked() == [{}]


@pytest.mark.parametrize(
    "annotation",
    [
        *[typing.Any, object, "NotDefined", None, typing.TypeVar("T"), typing.Literal["a"], str | bytes, list, Cabin],
        *[tuple[int, ...], collections.abc.Mapping[str, Bag], typing.SupportsFloat, Shape, BaseModel, AwareDatetime],
        *[Row, Seat, Mail, HttpUrl, typing.NewType("Id", UUID), collections.abc.Iterable[int]],
    ],
    ids=str,
)
def test_a_type_that_may_be_sent_is_left_to_each_call(stub, annotation):
    guard(stub.client, "g")(taking(annotation))(1)
    assert stub.checked() == [{"value": 1}]
