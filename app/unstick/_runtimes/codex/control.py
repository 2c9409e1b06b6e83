"""Act on a thread: cancel it, prompt it, give it a message, or stop one of its commands."""

import asyncio
import uuid
from collections.abc import Collection, Sequence
from contextlib import suppress

from unstick._adapters.interface import RefusedError, RuntimeFaultError
from unstick._core.model.orders import CallRef, SessionRef
from unstick._runtimes.codex import schema
from unstick._runtimes.codex.rpc import Rpc
from unstick._runtimes.codex.schema import Json, Page
from unstick._runtimes.codex.threads import Threads
from unstick._runtimes.codex.translation.messages import NOTE
from unstick._runtimes.codex.translation.watched import Watched

_MAX_DEPTH = 64
_NEXT_TURN_WITHIN = (0.1, 0.3, 0.6)  # pauses, while a goal's last turn may still be starting


class Control:
    def __init__(self, rpc: Rpc, threads: Threads) -> None:
        self._rpc = rpc
        self._threads = threads
        self._paused: set[str] = set()  # threads whose goal a cancel paused, until a prompt

    async def cancel(self, session: SessionRef, below: Sequence[SessionRef], note: str) -> None:
        # From the top down, so that nobody is left to start or wake another subagent.
        had_goal = not session.parent and await self._pause_goal(session.id)
        if had_goal:
            self._paused.add(session.id)
        watched = await self._stop(session.id)
        for descendant in reversed(below):
            await self._stop(descendant.id)
        for pause in _NEXT_TURN_WITHIN if had_goal else ():
            await asyncio.sleep(pause)
            await self._stop(session.id)
        if parent := watched.thread.parent_thread_id:
            try:
                above = await self._threads.refresh(parent)
                await self.say(above, note, "had one of its own subagents cancelled")
            finally:
                if watched.thread.can_accept_direct_input:
                    await self._close(session.id)
        elif note:
            await self._leave_for_next_turn(session.id, note)

    async def send(self, name: str, text: str, *, leave_plan_mode: bool = False) -> None:
        """Give a thread a person's message: in the turn that runs, or else as a new turn."""
        watched = await self._ready(name)
        self._paused.discard(name)
        more = {}
        if leave_plan_mode:
            thread = watched.thread
            settings = {"model": thread.model, "reasoning_effort": thread.reasoning_effort}
            more["collaborationMode"] = {"mode": "default", "settings": settings}
        await self._submit(
            "turn/start", watched, _new_id(), text, **more
        )  # which steers a running turn

    async def retry(self, name: str, text: str) -> None:
        """Nobody is there to resume a goal that was paused only to end a hung turn."""
        had_goal = name in self._paused
        await self.send(name, text)
        if had_goal:
            with suppress(RefusedError):  # it was cleared meanwhile
                params = {"threadId": name, "status": "active"}
                await self._rpc.call("thread/goal/set", params, Json)

    async def compact_and_send(self, name: str, text: str) -> None:
        """Compacting is a turn of its own, so the prompt waits in Codex's queue."""
        watched = await self._ready(name)
        await self._threads.join(name)
        params = {"threadId": name, "input": _input(text), "clientUserMessageId": _new_id()}
        watched.prompt_follows = True
        try:
            await self._rpc.call("thread/compact/start", {"threadId": name}, Json)
            added = await self._rpc.call("thread/queue/add", params, schema.QueueAdded)
        except RuntimeFaultError:
            watched.prompt_follows = False
            raise
        watched.queued_prompt = added.queued_submission.id

    async def withdraw_prompt(self, watched: Watched) -> None:
        """After a compaction that did not finish, it would run when the next turn has ended."""
        if watched.queued_prompt and not watched.prompt_follows:
            params = {"threadId": watched.thread.id, "queuedSubmissionId": watched.queued_prompt}
            watched.queued_prompt = None
            with suppress(RefusedError):  # it has run
                await self._rpc.call("thread/queue/delete", params, Json)

    async def start_afresh(self, name: str, plan: str) -> None:
        """Implement a thread's plan in a new thread that has the same model and permissions."""
        await self._ready(name)
        old = await self._threads.join(name)
        thread, profile = old.thread, old.active_permission_profile
        settings = {
            "cwd": thread.cwd,
            "model": thread.model,
            "approvalPolicy": old.approval_policy,
            "approvalsReviewer": old.approvals_reviewer,
        }
        params = settings | {"modelProvider": thread.model_provider}
        new = (await self._rpc.call("thread/start", params, schema.ThreadResult)).thread.id
        params = {"threadId": new, "markdown": plan}
        prepared = await self._rpc.call("thread/prepareApprovedPlan", params, schema.PreparedPlan)
        settings |= {"permissions": profile["id"]} if profile else {"sandboxPolicy": old.sandbox}
        params = {"threadId": new, "input": _input(prepared.prompt)}
        await self._rpc.call("turn/start", settings | params, Json)

    async def stop_command(self, call: CallRef, reason: str) -> None:
        watched = await self._threads.refresh(call.session.id)
        if not any(each.item_id == call.id for each in await self._threads.commands(watched)):
            raise RefusedError("Codex is not running that command")
        with suppress(RefusedError):
            await self.say(watched, reason, "had a command stopped")
        await self._terminate(watched, {call.id})

    async def say(self, watched: Watched, text: str, happened: str) -> None:
        """Put `text` before a thread's model: in this turn if one runs, otherwise in its next.

        A multi-agent v2 subagent takes no input from outside, so the nearest ancestor that does
        is told what `happened` to it.
        """
        subject = watched
        for _ in range(_MAX_DEPTH):
            parent = watched.thread.parent_thread_id
            if watched.thread.can_accept_direct_input is not False or not parent:
                break
            watched = await self._threads.refresh(parent)
        if watched is not subject:
            text = f"Your subagent {subject.thread.id} {happened}. Pass this on to it:\n{text}"
        name = watched.thread.id
        if turn := watched.running:
            with suppress(RefusedError):  # the turn has just ended, or takes no input
                await self._submit(
                    "turn/steer", watched, _new_id(NOTE), text, expectedTurnId=turn.id
                )
                return
        await self._leave_for_next_turn(name, text)

    async def _ready(self, name: str) -> Watched:
        """The thread, loaded and able to take a prompt."""
        watched = await self._threads.refresh(name)
        if watched.thread.status.type == "notLoaded":
            await self._threads.join(name)
        if watched.thread.can_accept_direct_input is False:
            raise RefusedError("Codex lets only its parent prompt this subagent")
        return watched

    async def _submit(
        self, method: str, watched: Watched, id: str, text: str, **more: object
    ) -> None:
        steered = watched.running.steered if watched.running else {}
        steered[id] = text
        params = {"threadId": watched.thread.id, "input": _input(text), "clientUserMessageId": id}
        try:
            await self._rpc.call(method, params | more, Json)
        except RuntimeFaultError:
            steered.pop(id, None)
            raise

    async def _leave_for_next_turn(self, name: str, text: str) -> None:
        content = [{"type": "input_text", "text": text}]
        items = [{"type": "message", "role": "user", "content": content}]
        await self._rpc.call("thread/inject_items", {"threadId": name, "items": items}, Json)

    async def _pause_goal(self, name: str) -> bool:
        """As Esc does. Otherwise Codex would start another turn. False if there was none."""
        try:
            goal = (
                await self._rpc.call("thread/goal/get", {"threadId": name}, schema.GoalNews)
            ).goal
        except RefusedError:  # goals are turned off
            return False
        if not goal or goal.status != "active":
            return False
        await self._rpc.call("thread/goal/set", {"threadId": name, "status": "paused"}, Json)
        return True

    async def _stop(self, name: str) -> Watched:
        """Interrupt a turn and end its commands, which an interrupt leaves running."""
        watched = await self._threads.refresh(name)
        if turn := watched.running:
            # Only this turn's: a server that an earlier turn started is not what is stuck.
            commands = set(turn.calls)
            try:
                await self._rpc.call("turn/interrupt", {"threadId": name, "turnId": turn.id}, Json)
            except RefusedError:
                if (await self._threads.refresh(name)).running is turn:
                    raise
            await self._terminate(watched, commands)
        return watched

    async def _terminate(self, watched: Watched, commands: Collection[str]) -> None:
        for terminal in await self._threads.commands(watched):
            if terminal.item_id in commands:
                params = {"threadId": watched.thread.id, "processId": terminal.process_id}
                await self._rpc.call("thread/backgroundTerminals/terminate", params, Json)
        await self._threads.commands(watched)

    async def _close(self, name: str) -> None:
        """Wake whoever waits for a multi-agent v1 subagent.

        In Codex 0.177 such a wait ignores both an interrupt and new input, and ends only when the
        subagent shuts down. Archiving is the one way to shut it down from outside. It takes the
        descendants too, so all are brought back at once, and the parent can resume them.
        """
        listed = await self._rpc.call(
            "thread/list", {"ancestorThreadId": name, "limit": 100}, Page[schema.Thread]
        )
        await self._rpc.call("thread/archive", {"threadId": name}, Json)
        for archived in (name, *(thread.id for thread in listed.data)):
            with suppress(RefusedError):
                await self._rpc.call("thread/unarchive", {"threadId": archived}, Json)


def _input(text: str) -> list[Json]:
    return [{"type": "text", "text": text}]


def _new_id(prefix: str = "unstick-") -> str:
    return f"{prefix}{uuid.uuid4()}"
