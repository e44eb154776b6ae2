class GateError(Exception):
    """A request to the worker failed.

    `code` is the worker's error code, or else Unreachable, Timeout, UnexpectedReply or InvalidArgument. `status` is the
    HTTP status, or 0 if no reply came. `field` is the part of the request that was refused. `body` is the worker's
    whole error reply.
    """

    def __init__(self, code: str, message: str, status: int = 0, field: str | None = None, body: object = None) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message
        self.status = status
        self.field = field
        self.body = body

    def __str__(self) -> str:
        return self.message

    @property
    def is_outage(self) -> bool:
        """Whether the failure lay with the network or the worker, so that the same request may succeed later."""
        return self.code in ("Unreachable", "Timeout") or self.status >= 500


def timed_out(what: str, seconds: float) -> GateError:
    return GateError("Timeout", f"{what} timed out after {seconds:g} s. Find out why it is slow, or allow more time")
