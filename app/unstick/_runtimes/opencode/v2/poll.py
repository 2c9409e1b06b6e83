"""Read an OpenCode 2 server."""

import time
from collections import defaultdict
from collections.abc import Callable, Sequence

from unstick._core.model import events as e
from unstick._core.model.asks import Ask
from unstick._core.model.orders import SessionRef
from unstick._runtimes.opencode.client import Client, Query
from unstick._runtimes.opencode.finding.processes import LocalServer, has_other_server
from unstick._runtimes.opencode.polling.reader import RECENT, Page, Reader
from unstick._runtimes.opencode.polling.sharing import Share
from unstick._runtimes.opencode.polling.spending import Spent
from unstick._runtimes.opencode.polling.survey import Listed, Survey
from unstick._runtimes.opencode.schema import parse
from unstick._runtimes.opencode.v2 import asks, records, shells
from unstick._runtimes.opencode.v2.live_shells import LiveShells
from unstick._runtimes.opencode.v2.routes import session_route, within
from unstick._runtimes.opencode.v2.schema import (
    Answer,
    Form,
    Location,
    Message,
    Permission,
    Session,
    Shell,
)
from unstick._runtimes.opencode.v2.stored_turn import is_writing, replay

_FORMS = "/api/form"


class V2Reader(Reader[Message, Permission | Form]):
    ask_routes = ("/api/permission/request", _FORMS)

    def __init__(
        self,
        client: Client,
        share: Share,
        step_of: Callable[[str], str | None],
        local: LocalServer | None,
        live: LiveShells,
    ) -> None:
        super().__init__(client, share, step_of)
        self._local = local
        self._live = live

    async def _recent(self, limit: int, *, first: bool) -> list[Listed]:
        answer = await self._client.get("/api/session", {"limit": limit})
        recent = map(listed, parse(answer, Answer[list[Session]]).data)
        since = time.time() - RECENT
        return [session for session in recent if self._client.clock.at(session.updated) > since]

    async def _session(self, session: str) -> Listed:
        return listed(parse(await self._client.get(session_route(session)), Answer[Session]).data)

    async def _find_busy(self, survey: Survey, changed: Sequence[Listed]) -> None:
        active = await self._client.get("/api/session/active")
        survey.busy.update(parse(active, Answer[dict[str, object]]).data)
        # What began or ended since the list was made must be looked up again.
        for session in list(survey.listed.values()):
            is_known = self._read_at.get(session.id) == session.updated
            is_busy = session.id in survey.busy
            if (session.began > session.ended) != is_busy and (is_busy or not is_known):
                del survey.listed[session.id]

    async def _list_asks(self, route: str, directory: str) -> Sequence[Permission | Form]:
        answer = await self._client.get(route, within(directory))
        if route == _FORMS:
            return parse(answer, Answer[list[Form]]).data
        return parse(answer, Answer[list[Permission]]).data

    async def _messages(
        self, session: Listed | SessionRef, limit: int, cursor: str | None
    ) -> Page[Message]:
        query: Query = {"limit": limit, "cursor": cursor} if cursor else {"limit": limit}
        answer = await self._client.get(session_route(session.id, "message"), query)
        page = parse(answer, Answer[list[Message]])
        return Page(page.data[::-1], page.cursor.next if len(page.data) == limit else None)

    def _holds_turn_start(self, session: Listed, messages: Sequence[Message]) -> bool:
        return not messages or messages[0].time.created < session.began

    def _replay(
        self, survey: Survey, session: Listed, messages: Sequence[Message]
    ) -> list[e.SessionEvent]:
        running = session.id in survey.busy
        events = replay(session, messages, self._client.clock, running=running)
        end = events[-1] if events else None
        is_unended = isinstance(end, e.TurnEnded) and end.outcome is e.Outcome.INTERRUPTED
        if is_unended and session.id not in survey.scope.running and self._may_run_beside(session):
            return []
        return [session.seen, *events]

    def _may_run_beside(self, session: Listed) -> bool:
        """Whether another server, such as that of `--standalone`, may be running its turn."""
        began = self._client.clock.at(session.began)
        return self._local is not None and has_other_server(self._local, since=began)

    def _spent(self, messages: Sequence[Message]) -> list[Spent]:
        return [records.spent_by(each, self._client.clock) for each in messages if each.tokens]

    def _is_writing(self, step: Message) -> bool:
        return is_writing(step)

    def _has_lapsed(self, request: Permission | Form, messages: Sequence[Message]) -> bool:
        return False

    def _reopen(self, request: Permission | Form, messages: Sequence[Message]) -> None:
        """A second server that is prompted in a session marks the first one's calls as aborted."""
        caller = request.source if isinstance(request, Permission) else request.metadata.tool
        for step in (message for message in messages if message.id == request.step):
            for item in step.content:
                error = item.state.error
                if caller and item.id == caller.id and error and error.type == "aborted":
                    item.state.status, step.time.completed = "running", None

    def _ask(
        self, survey: Survey, request: Permission | Form, directory: str, now: float
    ) -> Ask | None:
        at, calls_of = self._client.clock.made_at(request.id, now), survey.calls_of
        if isinstance(request, Permission):
            return asks.of_permission(request, directory, calls_of(request.session_id), at)
        nearby = (call for each in survey.busy_in(directory) for call in calls_of(each).values())
        return asks.of_form(request, nearby, at)

    def _always_wanted(self) -> set[str]:
        return {call.session for call in self._live.detached.values()}

    async def _complete(self, survey: Survey) -> None:
        """Add each command's pid and output, and the commands that no call waits for."""
        told = defaultdict(list)
        for session in survey.replays:
            told[survey.listed[session].directory].append(session)

        async def add_shells(directory: str) -> None:
            known = dict(self._live.detached)
            running = await shells.list_shells(self._client, directory)
            calls = [
                call
                for session in survey.busy.keys() & told[directory]
                for call in survey.calls_of(session).values()
                if call.kind is e.CallKind.SHELL
            ]
            calls += (
                call
                for shell in running
                if self._is_detached(survey, shell)
                for call in self._live.detach(shell)
            )
            for shell in shells.match_shells(self._client, directory, running, calls):
                if shell.call.session in survey.replays:
                    size = await shells.output_size(self._client, shell)
                    seen = await shells.shell_seen(self._client, shell, size)
                    survey.replays[seen.session].append(seen)
            for gone in known.keys() - {shell.id for shell in running}:
                if (session := known[gone].session) in told[directory]:
                    self._live.detached.pop(gone, None)
                    survey.replays[session].append(e.CallEnded(session, gone))

        async def add_to_loaded(_: None) -> None:
            """Listing a directory's shells would load it, and only a loaded one has any."""
            loaded = {survey.listed[s].directory for s in survey.busy.keys() & survey.replays}
            if told.keys() - loaded:
                places = parse(await self._client.get("/api/debug/location"), list[Location])
                loaded |= {place.directory for place in places}
            await survey.each("the running commands", loaded & told.keys(), add_shells)
            for shell, call in list(self._live.detached.items()):
                is_unloaded = call.session in survey.replays and (
                    survey.listed[call.session].directory not in loaded
                )
                if is_unloaded:
                    del self._live.detached[shell]

        await survey.each("the running commands", [None], add_to_loaded)

    def _is_detached(self, survey: Survey, shell: Shell) -> bool:
        if shell.metadata.background or shell.id in self._live.detached:
            return True
        if (events := survey.replays.get(shell.metadata.session_id or "")) is None:
            return False
        # It has outlived the step that spawned it.
        ends = [s.at for s in events if isinstance(s, e.StepStarted | e.TurnEnded) and s.at]
        return self._client.clock.at(shell.time.started) < max(ends, default=0)


def listed(info: Session) -> Listed:
    times = info.time
    seen = records.session_seen(info.id, info)
    updated = max(times.updated, times.idle)
    return Listed(seen, updated, began=times.busy, ended=times.idle, outcome=info.outcome)
