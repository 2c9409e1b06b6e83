"""The calls of one Codex's PermissionRequest hook. Its own dialog waits until each is answered."""

import asyncio
import time
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import msgspec

_LONGEST_HOLD = 10.0  # seconds, if the rules cannot be consulted; less than the hook waits


class Request(msgspec.Struct):
    session_id: str  # of the root
    cwd: str  # where the call acts
    tool_name: str
    tool_input: Any = None
    agent_id: str | None = None
    transcript_path: str | None = None  # None for a thread that is not saved

    @property
    def thread(self) -> str:
        return self.agent_id or self.session_id


@dataclass(eq=False, slots=True)
class HookCall:
    request: Request
    at: float = field(default_factory=time.time)
    answer: asyncio.Future[dict[str, Any]] = field(default_factory=asyncio.Future)
    decided: bool = False

    def release(self, decision: dict[str, str] | None = None) -> bool:
        """With no decision, Codex asks as if there were no hook. False if it is too late."""
        if self.answer.done():
            return False
        self.decided = decision is not None
        output = {"hookEventName": "PermissionRequest", "decision": decision}
        self.answer.set_result({"hookSpecificOutput": output} if decision else {})
        return True


class HookCalls:
    def __init__(self) -> None:
        self.new: list[HookCall] = []  # for the connection to take
        self.changed = asyncio.Event()

    async def hold(self, body: object) -> dict[str, Any]:
        call = HookCall(msgspec.convert(body, Request))
        self.new.append(call)
        self.changed.set()
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(_LONGEST_HOLD):
                    return await call.answer
            return {}
        finally:
            self.changed.set()
