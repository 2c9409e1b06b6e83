"""The lines that a relay and its near end exchange."""

from typing import Any, Literal

from msgspec import Struct

# Raise it when a row gains a required key or a fixed value, or a request gains a field. Each end
# refuses what it does not know in full, because an approval must cover all that it shows.
PROTOCOL = 1
MAX_LINE = 32 * 2**20

Method = Literal["submit", "detail", "conversation", "changes", "history", "report"]


class Hello(Struct):
    """The first line. It keeps this shape in every protocol."""

    unstick_relay: int
    version: str


class Call(Struct):
    id: int
    method: Method
    arguments: dict[str, Any]
    expires: float  # on the far clock; a call that was held up for longer is not carried out


class News(Struct):
    """An update, if `id` is None; otherwise the answer to that call."""

    now: float
    id: int | None = None
    value: Any = None
    error: str | None = None
