"""A connection to an OpenCode 1 server."""

import asyncio
import time
from collections.abc import Sequence
from contextlib import suppress
from urllib.parse import quote

import msgspec

from unstick._adapters.interface import Emit, Scope
from unstick._core.api.conversation import Conversation
from unstick._core.model import events as e
from unstick._core.model.asks import Ask, AskKind, Decision, Reply
from unstick._core.model.orders import SessionRef
from unstick._platform.exit_status import ExitWatch
from unstick._runtimes.opencode.connection import OpenCodeConnection, Reached
from unstick._runtimes.opencode.conversation import todo_list
from unstick._runtimes.opencode.finding.processes import LocalServer, exits, is_intact
from unstick._runtimes.opencode.schema import Json, parse, understood
from unstick._runtimes.opencode.v1 import records
from unstick._runtimes.opencode.v1.asks import V1Asks
from unstick._runtimes.opencode.v1.conversation import told
from unstick._runtimes.opencode.v1.database import last_steps
from unstick._runtimes.opencode.v1.mcp_start import McpStart
from unstick._runtimes.opencode.v1.poll import V1Reader, session_route, within
from unstick._runtimes.opencode.v1.schema import Status, WithSettings
from unstick._runtimes.opencode.v1.stream import V1Stream

_ENDS_WITHIN = 10.0  # seconds from a reject that ends a turn


class V1Connection(OpenCodeConnection):
    event_route = "/global/event"

    def __init__(self, server: Reached) -> None:
        clock = server.client.clock
        asks = self._asks = V1Asks(clock, is_local=server.local is not None)
        stream = V1Stream(clock, asks, server.share.ran_elsewhere)
        self._polls = V1Reader(server.client, server.share, stream.step_of, server.local, asks)
        self._mcp = McpStart(server.client, server.local.pid if server.local else None)
        super().__init__(server, stream, self._polls)

    async def read(self, scope: Scope) -> e.Poll:
        poll = await super().read(scope)
        for replay in poll.sessions.values():
            for event in replay:
                self._mcp.note(event)
        return poll

    async def conversation(
        self, session: SessionRef, before: str | None, limit: int
    ) -> Conversation:
        with understood("its messages"):
            stored, earlier = await self._polls.stored(session, before, limit)
        route, query = session_route(session.id, "/todo"), within(session.directory)
        todo = [] if before else todo_list(await self._client.get(route, query))
        messages = told(stored, self._client.clock, self._draft(session, before))
        return {"messages": messages, "earlier": earlier, "todo": todo, "note": ""}

    def _note(self, event: e.Event) -> None:
        super()._note(event)
        self._mcp.note(event)

    async def _follow_up(self, emit: Emit) -> None:
        await self._mcp.run(emit)

    async def _farewell(self, server: LocalServer, ending: ExitWatch) -> Sequence[e.Event]:
        """A terminal that is quit ends and stores its turns, but their events may not get out.

        If that takes it over 5 seconds it gives up, closes its port, and only then exits. On a busy
        machine it may be gone before that is seen, and then only its exit status tells.
        """
        running, closed_it = set(self._running), is_intact(server)
        steps = await asyncio.to_thread(last_steps, self._polls.database, running)
        ends = [
            records.failure(session, step.error, time.time())
            if step.error
            else records.turn_ended(session, step, set(), answered=True)
            for session, step in steps.items()
            if step.time.completed and (step.error or step.finish not in records.GOES_ON)
        ]
        orderly = closed_it or len(ends) == len(running) or await ending.succeeds()
        if not orderly or not await exits(server):
            return ()
        left = running - {end.session for end in ends}
        return [*ends, *(e.TurnEnded(s, e.Outcome.CANCELLED) for s in left), e.ServerLeaving()]

    async def _cancel(self, session: SessionRef, below: Sequence[SessionRef], note: str) -> None:
        # By itself the parent is told only "Task cancelled". A note that is there first
        # reaches its model in the same request.
        if session.parent and note:
            await self._tell(SessionRef(session.parent, session.directory), note)
        # OpenCode 1.19 aborts a session's subagents first, and meanwhile the session takes
        # another step. A second abort at the same time finds none left and stops it at once.
        targets = [session, session, *reversed(below)] if below else [session]
        await asyncio.gather(*map(self._abort, targets))
        if note and not session.parent:
            await self._tell(session, note)

    async def _prompt(self, session: SessionRef, text: str) -> None:
        await self._send(session, "/prompt_async", {"text": text})

    async def _compact_and_prompt(self, session: SessionRef, text: str) -> None:
        """The request to compact is answered only when its turn is over, so it is left to run.

        With `auto` that turn goes on. The prompt joins it late enough not to be summarised.
        """
        body = {**(await self._settings(session)).get("model", {}), "auto": True}
        route, query = session_route(session.id, "/summarize"), within(session.directory)
        compacting = asyncio.create_task(self._client.post(route, body, query))
        try:
            while not (compacting.done() or await self._is_compacting(session)):
                await asyncio.sleep(0.1)
            if compacting.done():
                compacting.result()
            await self._prompt(session, text)
        finally:
            compacting.cancel()

    async def _is_compacting(self, session: SessionRef) -> bool:
        with understood("its messages"):
            latest, _ = await self._polls.stored(session, None, 4)
        steps = [message for message in latest if message.is_step]
        return any(step.info.compacts for step in steps) and steps[-1].is_open

    async def _deliver(self, session: SessionRef, ask: Ask, decision: Decision) -> bool:
        """Of two replies at once, the server takes one and answers the other with 404."""
        if ask.questions or ask.kind is AskKind.PLAN:
            await self._reply(session, "question", ask, answers=self._asks.answers(ask, decision))
            if ask.kind is AskKind.PLAN and decision.reply is Reply.REJECT and decision.message:
                await self._until_idle(session)  # turning a plan down ends the turn
                await self._prompt(session, decision.message)
        else:
            message = {"message": decision.message} if decision.message else {}
            await self._reply(session, "permission", ask, reply=decision.reply, **message)
        return True

    async def _reply(self, session: SessionRef, kind: str, ask: Ask, **body: object) -> None:
        route = f"/{kind}/{quote(ask.id, safe='')}/reply"
        await self._client.post(route, body, within(session.directory))

    async def _until_idle(self, session: SessionRef) -> None:
        """A prompt that joins a turn which is about to end is never answered."""
        with suppress(TimeoutError), understood("which sessions are running"):
            async with asyncio.timeout(_ENDS_WITHIN):
                while session.id in parse(
                    await self._client.get("/session/status", within(session.directory)),
                    dict[str, Status],
                ):
                    await asyncio.sleep(0.1)

    async def _abort(self, session: SessionRef) -> None:
        await self._client.post(
            session_route(session.id, "/abort"), query=within(session.directory)
        )

    async def _tell(self, session: SessionRef, note: str) -> None:
        """Add to the session's next model request, without starting a turn."""
        await self._send(session, "/message", {"text": note, "synthetic": True}, noReply=True)

    async def _send(self, session: SessionRef, route: str, part: Json, **more: object) -> None:
        body = {**await self._settings(session), "parts": [{"type": "text", **part}], **more}
        await self._client.post(session_route(session.id, route), body, within(session.directory))

    async def _settings(self, session: SessionRef) -> Json:
        """Those of its last prompt. Without them a message switches the session to `build`."""
        route, query = session_route(session.id, "/message"), within(session.directory)
        with understood("a message"):
            latest = parse(await self._client.get(route, {**query, "limit": 1}), list[WithSettings])
            if not latest:
                return {}
            prompt = latest[-1].info
            if prompt.role != "user":
                parent = await self._client.get(
                    f"{route}/{quote(prompt.parent_id, safe='')}", query
                )
                prompt = parse(parent, WithSettings).info
        kept = {key: getattr(prompt, key) for key in ("agent", "system", "tools", "format")}
        if prompt.model:
            model = msgspec.to_builtins(prompt.model)
            kept |= {"variant": model.pop("variant"), "model": model}
        return {key: value for key, value in kept.items() if value}
