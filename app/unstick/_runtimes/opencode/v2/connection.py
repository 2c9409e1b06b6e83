"""A connection to an OpenCode 2 server."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from html import escape

import psutil

from unstick._adapters.interface import Emit, RefusedError, Scope
from unstick._core.api.conversation import Conversation
from unstick._core.model.asks import Ask, Decision, Reply
from unstick._core.model.events import Event, Poll, ServerLeaving
from unstick._core.model.orders import SessionRef, StopCommand
from unstick._platform.exit_status import ExitWatch
from unstick._platform.process_trees import NotItsCommandError, command_tree, end_tree
from unstick._runtimes.opencode.connection import OpenCodeConnection, Reached
from unstick._runtimes.opencode.finding.processes import LocalServer, exits
from unstick._runtimes.opencode.schema import parse, understood
from unstick._runtimes.opencode.v2 import conversation, forms, shells
from unstick._runtimes.opencode.v2.asks import ELICITATION, NO_SESSION
from unstick._runtimes.opencode.v2.follower import Follower
from unstick._runtimes.opencode.v2.poll import V2Reader
from unstick._runtimes.opencode.v2.registration import is_registered
from unstick._runtimes.opencode.v2.routes import session_route, within
from unstick._runtimes.opencode.v2.schema import Answer, Form, Queued
from unstick._runtimes.opencode.v2.stream import V2Stream

_ANNOUNCED_WITHIN = 2.0  # seconds from a reply's acceptance


class V2Connection(OpenCodeConnection):
    event_route = "/api/event"

    def __init__(self, server: Reached) -> None:
        stream = self._translator = V2Stream(server.client.clock)
        self._follower = Follower(server.client)
        self._is_service = server.local is not None and is_registered(server.local.pid)
        self._polls = V2Reader(
            server.client, server.share, stream.step_of, server.local, stream.shells
        )
        super().__init__(server, stream, self._polls)

    async def listen(self, emit: Emit) -> None:
        def pass_on(event: Event) -> None:
            if not self._follower.holds_back(event):
                emit(event)

        await super().listen(pass_on)

    async def read(self, scope: Scope) -> Poll:
        poll = await super().read(scope)
        self._follower.note_poll(poll.sessions)
        return poll

    async def conversation(
        self, session: SessionRef, before: str | None, limit: int
    ) -> Conversation:
        clock, inbox = self._client.clock, []
        with understood("its messages"):
            if not before:  # first, so that a prompt which is taken up meanwhile is not missed
                answer = await self._client.get(session_route(session.id, "inbox"))
                inbox = parse(answer, Answer[list[Queued]]).data
            stored, earlier = await self._polls.stored(session, before, limit)
        messages = conversation.told(stored, clock, self._draft(session, before))
        for message in messages:
            # A stored call names its subagent only once that has ended.
            call = self._translator.running(session.id, message["id"].partition("/")[2])
            if call and call.child:
                message["child"] = call.child
        taken = {message.id for message in stored}
        messages += conversation.queued((item for item in inbox if item.id not in taken), clock)
        todo = [] if before else conversation.todo_list(stored)
        return {"messages": messages, "earlier": earlier, "todo": todo, "note": ""}

    def _note(self, event: Event) -> None:
        super()._note(event)
        self._follower.note(event)

    async def _follow_up(self, emit: Emit) -> None:
        await self._follower.run(emit)

    async def _farewell(self, server: LocalServer, ending: ExitWatch) -> Sequence[Event]:
        """The stream gives no sign, but only a service that is stopped removes its registration."""
        if not self._is_service:
            return ()
        await exits(server, unless=lambda: not is_registered(server.pid))
        return () if is_registered(server.pid) else [ServerLeaving()]

    async def _cancel(self, session: SessionRef, below: Sequence[SessionRef], note: str) -> None:
        # By itself the parent is told only "Subagent cancelled". A note that is there first
        # reaches its model in the same request.
        if session.parent and note:
            await self._tell(session.parent, note)
        # From the top, since an interrupted subagent's parent would go on.
        for each in (session, *reversed(below)):
            await self._client.post(session_route(each.id, "interrupt"))
        # One in the background outlives its parent's interrupt, and its end wakes that parent.
        for each in (*below, session) if below else ():
            await self._client.post(session_route(each.id, "interrupt"))
        if note and not session.parent:
            await self._tell(session.id, note)

    async def _prompt(self, session: SessionRef, text: str) -> None:
        await self._client.post(session_route(session.id, "prompt"), {"text": text})

    async def _compact_and_prompt(self, session: SessionRef, text: str) -> None:
        await self._client.post(session_route(session.id, "compact"), {})
        body = {"text": text, "delivery": "queue"}
        await self._client.post(session_route(session.id, "prompt"), body)

    async def _stop_command(self, order: StopCommand) -> None:
        session = order.call.session.id
        with understood("its commands"):
            shell = await self._follower.shell_of(session, order.call.id)
            if shell is None:
                raise RefusedError("the command has not started, or has ended")
            if tree := self._local_tree(shell):
                await self._tell(session, order.reason)
                await end_tree(tree)
                return
            # The only way without a signal. It drops the output, so the note carries that.
            size = await shells.output_size(self._client, shell)
            output = escape(await shells.output_tail(self._client, shell, size), quote=False)
            await self._tell(session, f"{order.reason}\n<last_output>\n{output}\n</last_output>")
            await self._client.request("DELETE", shell.route, within(shell.directory))

    def _local_tree(self, shell: shells.Shell) -> list[psutil.Process]:
        if self._local and shell.info.pid:
            with suppress(NotItsCommandError):
                return command_tree(shell.info.pid, self._local.pid)
        return []

    async def _deliver(self, session: SessionRef, ask: Ask, decision: Decision) -> bool:
        if ask.questions:
            await self._fill_in(session, ask, decision)
        else:
            body = {"decision": decision.reply, "message": decision.message or None}
            await self._client.post(session_route(session.id, "permission", ask.id, "reply"), body)
        # OpenCode 2.2 accepts both of two replies that come at once. The stream says which won.
        with suppress(TimeoutError):
            async with asyncio.timeout(_ANNOUNCED_WITHIN):
                while self._translator.reply_to(ask.id) is None:
                    await asyncio.sleep(0.01)
        return self._translator.reply_to(ask.id) in (None, decision.reply)

    async def _fill_in(self, session: SessionRef, ask: Ask, decision: Decision) -> None:
        owner = NO_SESSION if ask.permission == ELICITATION else session.id
        route, query = session_route(owner, "form", ask.id), within(session.directory)
        if decision.reply is Reply.REJECT:
            await self._client.request("DELETE", route, {**query, "message": decision.message})
            return
        with understood("a form"):
            form = parse(await self._client.get(route, query), Answer[Form]).data
        answer = forms.values(form, decision.answers)
        await self._client.post(f"{route}/reply", {"answer": answer}, query)

    async def _tell(self, session: str, note: str) -> None:
        """Add to the session's next model request, without starting a turn."""
        await self._client.post(
            session_route(session, "synthetic"), {"text": note, "resume": False}
        )
