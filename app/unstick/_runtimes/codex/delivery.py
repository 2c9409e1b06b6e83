"""Deliver a decision, and find out whether it is the one that Codex took.

Codex takes the first answer from any client, and tells nobody whose that was. So a decision counts
only if what happens next agrees with it, and a reject's message is sent only after that. Codex
then breaks off the model request that it has just begun, and makes it again with the message.
"""

import asyncio
import time
from contextlib import suppress

from unstick._adapters.interface import RefusedError, RuntimeFaultError
from unstick._core.api.requests import is_person
from unstick._core.model.asks import Ask, AskKind, Decision, Reply
from unstick._runtimes.codex import rollout
from unstick._runtimes.codex.control import Control
from unstick._runtimes.codex.rpc import Rpc
from unstick._runtimes.codex.schema import Json, RequestId
from unstick._runtimes.codex.threads import Threads
from unstick._runtimes.codex.translation.asks import Evidence, Pending
from unstick._runtimes.codex.translation.message_asks import AFRESH, MessageAsk
from unstick._runtimes.codex.translation.watched import Watched

# Codex reports a refusal within milliseconds, while a call that was let run may stay silent.
_REFUSAL_WITHIN = 8.0
_USUAL_REFUSAL_WITHIN = 2.0
_REFUSALS = tuple({"message": f"user {did} MCP tool call"} for did in ("rejected", "cancelled"))
# Where nothing shows whose answer Codex took, the message must be true either way.
_UNPROVEN = "If your last request was declined, this is why:\n"


class Delivery:
    def __init__(self, rpc: Rpc, threads: Threads, control: Control) -> None:
        self._rpc = rpc
        self._threads = threads
        self._control = control
        self._awaited: dict[str, tuple[Pending, asyncio.Future[bool]]] = {}

    def observe(self, method: str, params: Json) -> None:
        """Look at a notification for what became of the requests that were just answered."""
        for pending, granted in self._awaited.values():
            if params.get("threadId") == pending.ask.session and not granted.done():
                shown = _shows_granted(pending, method, params)
                if shown is not None:
                    granted.set_result(shown)

    async def deliver(self, ask: Ask, decision: Decision) -> bool:
        if ask.terminal_only:
            raise RefusedError(ask.terminal_only)
        watched = await self._threads.refresh(ask.session)
        if said := watched.message_asks.get(ask.id):
            await self._reply(watched, said, decision)
            return True
        for request, pending in watched.requests.items():
            if pending.ask.id == ask.id:
                return await self._respond(watched, request, pending, decision)
        waits = watched.thread.status.active_flags and ask.id not in watched.settled
        if waits and not watched.requests:
            raise RuntimeFaultError("Codex has not yet sent the request again")
        return False

    async def _reply(self, watched: Watched, said: MessageAsk, decision: Decision) -> None:
        plan, rejected = said.ask.kind is AskKind.PLAN, decision.reply is Reply.REJECT
        if not rejected and decision.reply is not (Reply.ONCE if plan else Reply.ANSWER):
            raise RefusedError(f"Codex does not offer `{decision.reply}` for this")
        if not rejected and decision.choice == AFRESH.label:
            await self._control.start_afresh(said.ask.session, said.ask.plan)
        # A policy's reject starts no turn: that would end in the same ask, and so on for ever.
        elif not rejected or watched.running or is_person(decision.actor):
            text, starts_work = said.reply(decision), plan and not rejected
            await self._control.send(said.ask.session, text, leave_plan_mode=starts_work)
        self._threads.tell(watched.settle(said.ask.id))

    async def _respond(
        self, watched: Watched, request: RequestId, pending: Pending, decision: Decision
    ) -> bool:
        result = pending.result(decision)
        if result is None:
            raise RefusedError(f"Codex does not offer `{decision.reply}` for this request")
        rejected = decision.reply is Reply.REJECT
        message = decision.message if rejected else ""
        if pending.evidence is Evidence.NONE:
            await self._explain(watched, message and _UNPROVEN + message)
            if request not in watched.requests:
                return False
            await self._rpc.respond(request, result)
            return True
        granted: asyncio.Future[bool] = asyncio.get_running_loop().create_future()
        self._awaited[pending.ask.id] = pending, granted
        try:
            await self._rpc.respond(request, result)
            if pending.evidence is Evidence.ANSWERS:
                ours = await self._model_got(watched, pending.item, result)
            else:
                ours = await self._was_granted(watched, pending, granted, rejected) != rejected
        finally:
            self._awaited.pop(pending.ask.id, None)
        if message and ours is not False:
            await self._explain(watched, message if ours else _UNPROVEN + message)
        return ours is not False

    async def _explain(self, watched: Watched, text: str) -> None:
        if text:
            with suppress(RuntimeFaultError):  # the reject matters more than its reason
                await self._control.say(watched, text, "had a request rejected")

    async def _was_granted(
        self, watched: Watched, pending: Pending, granted: asyncio.Future[bool], rejected: bool
    ) -> bool:
        listed = pending.evidence is Evidence.COMMAND
        patience = _REFUSAL_WITHIN if rejected or listed else _USUAL_REFUSAL_WITHIN
        deadline, pause = time.monotonic() + patience, 0.025
        while time.monotonic() < deadline:
            await asyncio.wait([granted], timeout=(pause := min(2 * pause, 0.5)))
            if granted.done():
                return granted.result()
            over = not watched.running
            # Its answer also shows that Codex is not merely slow.
            running = await self._threads.commands(watched)
            if listed and any(each.item_id == pending.item for each in running):
                return True
            if over:
                return granted.done() and granted.result()
        return granted.result() if granted.done() else True

    async def _model_got(self, watched: Watched, call: str, result: Json) -> bool | None:
        deadline, pause = time.monotonic() + _REFUSAL_WITHIN, 0.005
        while self._threads.local and watched.thread.path and time.monotonic() < deadline:
            await asyncio.sleep(pause := min(2 * pause, 0.25))
            output = await asyncio.to_thread(rollout.output_of, watched.thread.path, call)
            if output is not None:
                return output == result
        return None


def _shows_granted(pending: Pending, method: str, params: Json) -> bool | None:
    """True if the call was let run, False if it was refused, and None if this does not tell."""
    if pending.evidence is Evidence.INPUT:
        if params.get("stdin") and params.get("itemId") == pending.item:
            return True
        return False if method == "thread/tokenUsage/updated" else None
    match method, params:
        case "item/completed", {"item": dict(item)} if item.get("id") == pending.item:
            refused = item.get("error") in _REFUSALS or item.get("status") == "declined"
            return not refused
        case "item/commandExecution/outputDelta" | "item/mcpToolCall/progress", {"itemId": name}:
            return True if name == pending.item else None
    return None
