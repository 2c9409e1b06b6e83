"""A server in a container, where Unstick cannot tell what a path leads to."""

from dataclasses import replace

from unstick._adapters.interface import Connection, Emit, Scope
from unstick._core.api.conversation import Conversation
from unstick._core.model.asks import Ask
from unstick._core.model.events import AskRaised, Event, Poll
from unstick._core.model.orders import Order, SessionRef

_UNSEEN = (
    "it runs in a container, whose links cannot be followed from here, so only a person may allow "
    "this; add the container as a host to have rules apply"
)


class Contained(Connection):
    """Passes everything on, but leaves each ask that may name a path to a person."""

    def __init__(self, inner: Connection) -> None:
        self._inner = inner

    async def listen(self, emit: Emit) -> None:
        def pass_on(event: Event) -> None:
            emit(AskRaised(_reserved(event.ask)) if isinstance(event, AskRaised) else event)

        await self._inner.listen(pass_on)

    async def read(self, scope: Scope) -> Poll:
        poll = await self._inner.read(scope)
        return replace(poll, asks=[_reserved(ask) for ask in poll.asks])

    async def perform(self, order: Order) -> bool:
        return await self._inner.perform(order)

    async def conversation(
        self, session: SessionRef, before: str | None, limit: int
    ) -> Conversation | None:
        return await self._inner.conversation(session, before, limit)

    async def aclose(self) -> None:
        await self._inner.aclose()


def _reserved(ask: Ask) -> Ask:
    return replace(ask, reserved=_UNSEEN) if ask.paths or ask.command else ask
