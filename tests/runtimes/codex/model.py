"""The scripted model, adapted to Codex.

A real provider takes seconds to answer, and Unstick does two things in that time: it joins a turn,
and it follows a reject with its message. This one answers at once, so it waits for those.
"""

import asyncio
import json
import re
import threading
from contextlib import suppress
from dataclasses import dataclass

from tests.live.bed import script as moves
from tests.live.bed.model import ScriptedModel, sse
from tests.support.loopback import wait_for
from unstick._control.client import RemoteBackend
from unstick._core.api.backend import NotSupervisingError
from unstick._store.paths import Paths

_REFUSED = re.compile(r'rejected by user|user rejected|^\{"answers":\{\}\}$')


@dataclass
class UsageLimit:
    """A move: the account's five-hour limit is used up until `resets_at`."""

    resets_at: int


@dataclass
class FullContext:
    """A move: the provider says that the conversation is too long for the model."""


class CodexModel(ScriptedModel):
    """Makes the agent's unscripted calls, and otherwise plays the script."""

    def __init__(self, agent):
        super().__init__(agent.wire, agent.to_tool)
        self._agent = agent
        self._seen = set()
        self._after_refusal = {}  # the move that follows each refused call
        self._choosing = threading.Lock()

    def serve(self, request):
        raw = request.read_body()
        request.read_body = lambda: raw
        body = json.loads(raw or "{}")
        items = body.get("input", [])
        outputs = {i["call_id"]: i["output"] for i in items if "output" in i and "call_id" in i}
        calls = [
            item | {"output": outputs.get(item["call_id"])}
            for item in items
            if item.get("type") == "function_call" and item["call_id"] not in self._seen
        ]
        self._seen.update(call["call_id"] for call in calls)
        wire = self._wire(request.path, body)
        if tool := self._agent.next_unscripted(calls):
            self._respond(request, wire, tool)
        else:
            super().serve(request)

    def _next_move(self, script, body):
        if not (call := _refusal(body["input"])):
            return script.next_move(body)
        with self._choosing:  # a move can take a while to choose
            if body["input"][-1].get("role") != "user":
                self._after_refusal[call] = script.next_move(body)
                return self._after_refusal[call]
            if call not in self._after_refusal:
                return script.next_move(body)
            # The message broke off the request before this one, whose move is still to be made.
            script.requests.append(body)
            return self._after_refusal.pop(call)

    def _respond(self, request, wire, move):
        items = wire.request["input"]
        if items[-1].get("role") != "user" and _refusal(items):
            wait_for(lambda: not self._unstick(_is_replying), what="Unstick's reply to be done")
        if isinstance(move, moves.RateLimit):  # Codex repeats no error to a latecomer
            thread = wire.request["client_metadata"]["thread_id"]
            wait_for(lambda: not self._unstick(_misses, thread), what="Unstick to join the turn")
        if isinstance(move, UsageLimit):
            error = {"type": "usage_limit_reached", "resets_at": move.resets_at}
            window = {"used-percent": 100, "window-minutes": 300, "reset-at": move.resets_at}
            headers = {f"x-codex-primary-{name}": value for name, value in window.items()}
            request.answer(429, "application/json", json.dumps({"error": error}).encode(), headers)
        elif isinstance(move, FullContext):
            failure = {"id": "r", "error": {"code": "context_length_exceeded", "message": "long"}}
            request.begin(200, "text/event-stream")
            request.wfile.write(sse({"type": "response.failed", "response": failure}))
        else:
            super()._respond(request, wire, move)

    def _unstick(self, question, *about):
        """Ask the Unstick that watches this agent. False if there is none."""

        async def ask():
            with suppress(NotSupervisingError):
                async with RemoteBackend(Paths.under(self._agent.unstick_home)) as backend:
                    return await question(backend, *about)
            return False

        return asyncio.run(ask())


def _refusal(items):
    """The call whose refusal is the last thing in the conversation, but for a person's messages."""
    last = next((item for item in reversed(items) if item.get("role") != "user"), {})
    return last["call_id"] if _REFUSED.search(str(last.get("output"))) else None


async def _is_replying(backend):
    entries = await backend.history()
    return any((entry["action"], entry["outcome"]) == ("reply", "pending") for entry in entries)


async def _misses(backend, thread):
    rows = (await backend.snapshot())["sessions"]
    return not any(row["id"] == thread and row["running"] for row in rows)
