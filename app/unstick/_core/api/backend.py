"""All that a front end may ask of the supervisor, in process or over the control socket."""

from collections.abc import AsyncGenerator
from typing import Protocol

from unstick._core.api.changes import Changes
from unstick._core.api.conversation import PAGE, Conversation
from unstick._core.api.requests import Actor, Request, Result
from unstick._core.api.rows import Detail, Entry, Report, Snapshot, Update


class BackendError(Exception):
    """The call could not be served; the message says why."""


class NotSupervisingError(BackendError):
    """Nothing is supervising, or it went away."""


class Backend(Protocol):
    async def snapshot(self) -> Snapshot: ...

    def subscribe(self, *, window: bool = False) -> AsyncGenerator[Update, None]:
        """Follow changes. A `window` also receives `Show` requests."""

    async def submit(self, request: Request, actor: Actor) -> Result:
        """Act, and return once the effect is seen or has failed to appear."""

    async def detail(self, session: str) -> Detail | None: ...

    async def history(
        self, *, search: str = "", session: str = "", since: float = 0, limit: int = 1000
    ) -> list[Entry]:
        """The newest `limit` matching entries, oldest first."""

    async def conversation(
        self, session: str, *, before: str | None = None, limit: int = PAGE
    ) -> Conversation:
        """About `limit` messages: the newest, or those before another page. Takes an id's start."""

    async def changes(self, session: str) -> Changes:
        """What its current or last run changed. It can take seconds. Takes an id's start."""

    async def report(self, since: float | None = None) -> Report:
        """The runs under way since then: by default since the last Away began, or for a day."""
