"""Read an OpenCode 1 server, whose status and asks are listed one directory at a time.

Naming a directory makes the server load it, with its plugins and MCP servers. So only
directories in which this server may be running something are named.
"""

import asyncio
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from urllib.parse import quote

from unstick._core.model import events as e
from unstick._core.model.asks import Ask
from unstick._core.model.orders import SessionRef
from unstick._runtimes.opencode.client import Client, Query
from unstick._runtimes.opencode.finding.processes import LocalServer
from unstick._runtimes.opencode.polling.reader import RECENT, Page, Reader
from unstick._runtimes.opencode.polling.sharing import Share
from unstick._runtimes.opencode.polling.spending import Spent
from unstick._runtimes.opencode.polling.survey import Listed, Survey
from unstick._runtimes.opencode.schema import parse
from unstick._runtimes.opencode.v1 import records
from unstick._runtimes.opencode.v1.asks import V1Asks
from unstick._runtimes.opencode.v1.database import database_of, last_steps
from unstick._runtimes.opencode.v1.schema import Message, Request, Session, Status
from unstick._runtimes.opencode.v1.stored_turn import is_writing, replay, turn_start

_REMOTE_HORIZON = 7 * RECENT


def within(directory: str) -> Query:
    return {"directory": directory} if directory else {}


def session_route(session: str, rest: str = "") -> str:
    return f"/session/{quote(session, safe='')}{rest}"


class V1Reader(Reader[Message, Request]):
    ask_routes = ("/permission", "/question")

    def __init__(
        self,
        client: Client,
        share: Share,
        step_of: Callable[[str], str | None],
        local: LocalServer | None,
        asks: V1Asks,
    ) -> None:
        super().__init__(client, share, step_of)
        self.database: Path | None = None
        self._local = local
        self._asks = asks
        self._was_busy: dict[str, str] = {}  # the directory of each, at the last poll

    async def _recent(self, limit: int, *, first: bool) -> list[Listed]:
        # A server cannot be running a session that was last touched before the server started.
        local, share = self._local, self._share
        since = local.started - 2 if local else time.time() - _REMOTE_HORIZON
        query = {"limit": limit, "start": round(since * 1000)}
        infos = parse(await self._client.get("/experimental/session", query), list[Session])
        recent = [
            _listed(info)
            for info in infos
            if first or share.ran_here(info.id) or not share.ran_elsewhere(info.id)
        ]
        if local and first and not self.database:
            self.database = await asyncio.to_thread(database_of, local.pid)
        return await self._of_terminal(local, recent) if local and not local.serves else recent

    async def _of_terminal(self, terminal: LocalServer, recent: list[Listed]) -> list[Listed]:
        """A terminal runs its own directory's sessions, and those that it resumes.

        It lists the whole repository's, and `-s` may name any. Each runs in its own directory.
        """
        own = {
            s.id
            for s in recent
            if s.directory == terminal.directory
            or s.id == terminal.resumed
            or self._share.ran_here(s.id)
        }
        near = [
            s.id
            for s in recent
            if s.id not in own
            and Path(s.directory).is_relative_to(terminal.repository)
            and not self._share.ran_elsewhere(s.id)
        ]
        steps = await asyncio.to_thread(last_steps, self.database, near) if near else {}
        own |= {session for session, step in steps.items() if step.time.completed is None}
        return [session for session in recent if session.id in own]

    async def _session(self, session: str) -> Listed:
        return _listed(parse(await self._client.get(session_route(session)), Session))

    async def _find_busy(self, survey: Survey, changed: Sequence[Listed]) -> None:
        was_busy = {}

        async def list_busy(directory: str) -> None:
            statuses = await self._client.get("/session/status", within(directory))
            for session, status in parse(statuses, dict[str, Status]).items():
                if status.type != "idle":
                    survey.busy[session], was_busy[session] = status, directory

        where = self._was_busy | {s.id: s.directory for s in survey.scope.running.values()}
        where |= {s.id: s.directory for s in changed}
        failed = await survey.each("which sessions are running", set(where.values()), list_busy)
        unknown = {session for session, directory in where.items() if directory in failed}
        survey.unread |= unknown
        survey.asks_unread |= unknown
        self._was_busy = was_busy

    async def _list_asks(self, route: str, directory: str) -> list[Request]:
        return parse(await self._client.get(route, within(directory)), list[Request])

    async def _messages(
        self, session: Listed | SessionRef, limit: int, cursor: str | None
    ) -> Page[Message]:
        query = {
            **within(session.directory),
            "limit": limit,
            **({"before": cursor} if cursor else {}),
        }
        page = await self._client.request("GET", session_route(session.id, "/message"), query)
        return Page(parse(page.body, list[Message]), page.headers.get("x-next-cursor"))

    def _holds_turn_start(self, session: Listed, messages: Sequence[Message]) -> bool:
        return turn_start(messages) is not None or _copies(session, messages) > 0

    def _replay(
        self, survey: Survey, session: Listed, messages: Sequence[Message]
    ) -> list[e.SessionEvent]:
        for message in messages:
            self._asks.note(message.info)
        status = survey.busy.get(session.id)
        status = status if isinstance(status, Status) else None
        copies = _copies(session, messages)
        own = messages[copies:]
        seen = replace(session.seen, earlier=copies > 0 and not self._spent(own))
        events = replay(session.id, own, status, self._client.clock)
        end = events[-1] if events else None
        # A step without an end was cut off by a crash, or is running in another server.
        is_open = isinstance(end, e.TurnEnded) and end.outcome is e.Outcome.INTERRUPTED
        return [] if is_open and session.id not in survey.scope.running else [seen, *events]

    def _spent(self, messages: Sequence[Message]) -> list[Spent]:
        return [spent for step in messages for spent in records.spent_by(step, self._client.clock)]

    def _is_writing(self, step: Message) -> bool:
        return is_writing(step)

    def _has_lapsed(self, request: Request, messages: Sequence[Message]) -> bool:
        """OpenCode 1.19 keeps listing an ask after its turn is aborted, even during later turns."""
        if request.step:
            return not any(step.id == request.step and step.is_open for step in messages)
        clock = self._client.clock
        asked = clock.made_at(request.id, time.time())
        ends = (step.info.time.completed for step in messages if step.info.error)
        return asked is not None and any(end and clock.at(end) > asked for end in ends)

    def _ask(self, survey: Survey, request: Request, directory: str, now: float) -> Ask:
        call = survey.calls_of(request.session_id).get(request.tool.call_id if request.tool else "")
        return self._asks.ask(request, directory, dict(call.arguments or {}) if call else None, now)


def _listed(info: Session) -> Listed:
    return Listed(records.session_seen(info), info.time.updated, info.time.created)


def _copies(session: Listed, messages: Sequence[Message]) -> int:
    """How many of them a fork took from its original. Their cost is in its totals too."""
    return sum(message.info.time.created < session.created for message in messages)
