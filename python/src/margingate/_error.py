class GateError(Exception):
    """A request that got no answer to go by.

    `code` is the worker's own, or Unreachable, Timeout, UnexpectedReply or InvalidArgument. `status` is 0 if no reply
    came. `field` is the part of the request that was refused, and `body` the whole problem document.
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
        """Nothing says that the request was at fault, so sending it again later may work."""
        return self.code in ("Unreachable", "Timeout") or self.status >= 500


def timed_out(what: str, seconds: float) -> GateError:
    return GateError("Timeout", f"{what} was not answered within {seconds:g} s")
