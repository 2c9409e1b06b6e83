"""Emit what is new in a reporter's sessions, and keep track of which asks are open."""

from collections.abc import Callable, Iterable, Sequence
from typing import Generic

from unstick._adapters.interface import Emit
from unstick._adapters.reporting.events import account, news
from unstick._adapters.reporting.reports import S
from unstick._core.model.asks import Ask
from unstick._core.model.events import AskClosed, AskRaised, Poll, SessionEvent


class Teller(Generic[S]):
    """One for each connection. Set `emit` when it starts to listen."""

    def __init__(
        self,
        asks_of: Callable[[S], list[Ask]],
        ask_inputs: Callable[[S], object],
    ) -> None:
        """`ask_inputs` gives all that `asks_of` depends on: an ask's diff is costly to rebuild."""
        self.emit: Emit = lambda event: None
        self._asks_of, self._ask_inputs = asks_of, ask_inputs
        self._open: dict[str, list[Ask]] = {}  # by session

    def tell(self, changes: Iterable[tuple[S | None, S]]) -> None:
        for old, new in changes:
            same = old is not None and self._ask_inputs(old) == self._ask_inputs(new)
            asks = self.open_asks(new.id) if same else self._asks_of(new)
            self.tell_session(new.id, news(old, new), asks)

    def tell_session(
        self, session: str, events: Iterable[SessionEvent], asks: Sequence[Ask] = ()
    ) -> None:
        """Emit `events`, and make `asks` the session's open asks."""
        # An ask closes before the end of its call would expire it, and opens after its start.
        known, still = {ask.id: ask for ask in self._open.pop(session, [])}, {a.id for a in asks}
        if asks:
            self._open[session] = list(asks)
        for key in known:
            if key not in still:
                self.emit(AskClosed(key))
        for event in events:
            self.emit(event)
        for ask in asks:
            if ask != known.get(ask.id):
                self.emit(AskRaised(ask))

    def open_asks(self, session: str) -> list[Ask]:
        return self._open.get(session, [])

    def poll(self, sessions: Iterable[S]) -> Poll:
        accounts = {session.id: account(session) for session in sessions}
        return Poll(accounts, asks=[ask for key in accounts for ask in self.open_asks(key)])
