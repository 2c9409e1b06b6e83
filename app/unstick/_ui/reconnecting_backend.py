"""The window's hold on a backend, which outlasts any one supervisor."""

import asyncio
import logging
from collections.abc import AsyncGenerator, Callable
from contextlib import AbstractAsyncContextManager, aclosing

from unstick._core.api.backend import Backend, BackendError, NotSupervisingError
from unstick._core.api.changes import Changes
from unstick._core.api.conversation import PAGE, Conversation
from unstick._core.api.requests import Actor, Request, Result
from unstick._core.api.rows import Detail, Entry, Report, Snapshot, Update

log = logging.getLogger(__name__)

OpenBackend = Callable[[], AbstractAsyncContextManager[Backend]]

FIRST_DELAY = 0.5
LONGEST_DELAY = 10.0


class ReconnectingBackend:
    """A `Backend` that passes each call to whichever one is open now."""

    def __init__(self, open_backend: OpenBackend) -> None:
        self._open_backend = open_backend
        self._opened: Backend | None = None
        self._delay = FIRST_DELAY

    async def follow(
        self, updated: Callable[[Update, bool], None], broken: Callable[[str], None]
    ) -> None:
        """Pass on updates, and whether each is its subscription's first, until cancelled."""
        while True:
            try:
                await self._follow_one(updated)
                broken("The supervisor has stopped. Taking over…")
            except NotSupervisingError:
                broken("The supervisor has gone away. Taking over…")
            except Exception as error:
                log.warning("Cannot supervise", exc_info=True)
                broken(f"Nothing is supervising: {error or type(error).__name__}. Trying again…")
            await asyncio.sleep(self._delay)
            self._delay = min(self._delay * 2, LONGEST_DELAY)

    async def _follow_one(self, updated: Callable[[Update, bool], None]) -> None:
        async with self._open_backend() as backend:
            self._opened, first = backend, True
            try:
                async with aclosing(backend.subscribe(window=True)) as updates:
                    async for update in updates:
                        try:
                            updated(update, first)
                        except Exception as error:  # a fault in drawing must not end supervision
                            log.exception("%s: %s", type(error).__name__, error)
                        first, self._delay = False, FIRST_DELAY
            finally:
                self._opened = None

    @property
    def _backend(self) -> Backend:
        if self._opened is None:
            raise NotSupervisingError("nothing is supervising")
        return self._opened

    async def snapshot(self) -> Snapshot:
        return await self._backend.snapshot()

    def subscribe(self, *, window: bool = False) -> AsyncGenerator[Update, None]:
        return self._backend.subscribe(window=window)

    async def submit(self, request: Request, actor: Actor = "window") -> Result:
        try:
            return await self._backend.submit(request, actor)
        except BackendError as error:
            return Result(False, str(error))

    async def detail(self, session: str) -> Detail | None:
        return await self._backend.detail(session)

    async def history(
        self, *, search: str = "", session: str = "", since: float = 0, limit: int = 1000
    ) -> list[Entry]:
        return await self._backend.history(search=search, session=session, since=since, limit=limit)

    async def conversation(
        self, session: str, *, before: str | None = None, limit: int = PAGE
    ) -> Conversation:
        return await self._backend.conversation(session, before=before, limit=limit)

    async def changes(self, session: str) -> Changes:
        return await self._backend.changes(session)

    async def report(self, since: float | None = None) -> Report:
        return await self._backend.report(since)
