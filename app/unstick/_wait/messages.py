"""What a running wait and the supervisor say to each other.

The wait posts a `Report` to `ROUTE`. The supervisor holds the request for up to a second and
answers with an `Order`, usually an empty one; the next report shows that it was obeyed. Every
report is complete, so either side may start first or start again.
"""

from typing import Annotated, Any

from msgspec import Meta, Struct

ROUTE = "/v1/waits"
# A plugin adds this argument: `checked` for the gate, and the `session` and `call` that it serves.
CALLER_ARGUMENT = "_unstick"

_Text = Annotated[str, Meta(max_length=1000)]


class Caller(Struct, frozen=True):
    """What a wait knows of the tool call that it serves."""

    arguments: dict[str, Any] | None = None  # as the model sent them; None for `unstick wait`
    session: _Text | None = None
    call: _Text | None = None


class Report(Struct, frozen=True):
    id: _Text
    caller: Caller
    started: float
    ends_at: float
    latest: float
    reason: _Text
    detail: _Text = ""
    fraction: Annotated[float, Meta(ge=0, le=1)] | None = None


class Order(Struct, frozen=True, omit_defaults=True):
    ends_at: float | None = None
    end: bool = False
