"""Run the waits that `mcp_server` was asked for. The two exchange lines of JSON.

in    {"id", "arguments", "meta"}   start a wait
      {"id", "cancel": true}        drop it, and say no more of it
out   {"id", "progress"}
      {"id", "text", "failed"}      its result
"""

import asyncio
import json
import sys
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from unstick._wait.arguments import ArgumentError, parse_arguments
from unstick._wait.gate import Gate
from unstick._wait.messages import CALLER_ARGUMENT, Caller
from unstick._wait.run import Wait
from unstick._wait.supervisor_client import keep_in_touch

_PROGRESS_EVERY = 2.0


class Worker:
    """Its waits last `limit` seconds at most, and report to `socket`.

    The keys are those under which agents name the calling session and call in `_meta`.
    """

    def __init__(
        self,
        socket: Path,
        limit: float,
        gate: Gate,
        *,
        session_keys: Sequence[str],
        call_keys: Sequence[str],
    ) -> None:
        self._socket, self._limit, self._gate = socket, limit, gate
        # A plugin's argument comes first.
        self._session_keys, self._call_keys = ("session", *session_keys), ("call", *call_keys)

    async def serve(self) -> None:
        """Returns when standard input closes, and leaves any wait unfinished."""
        running: dict[object, asyncio.Task[None]] = {}
        while line := await asyncio.to_thread(sys.stdin.buffer.readline):
            order = json.loads(line)
            running = {call: task for call, task in running.items() if not task.done()}
            if not order.get("cancel"):
                running[order["id"]] = asyncio.create_task(self._wait(order))
            elif task := running.get(order["id"]):
                task.cancel()

    async def _wait(self, order: Mapping[str, Any]) -> None:
        call, given = order["id"], dict(order["arguments"])
        added = given.pop(CALLER_ARGUMENT, None)
        hints = {**order["meta"], **(added if isinstance(added, dict) else {})}
        caller = Caller(given, _first(hints, self._session_keys), _first(hints, self._call_keys))
        through_gate = partial(self._gate.condition, order["meta"], hints.get("checked") is True)
        try:
            result = await Wait(parse_arguments(given), self._limit, through_gate).run(
                partial(keep_in_touch, self._socket, caller), partial(_report_progress, call)
            )
        except ArgumentError as error:
            _say(call, text=str(error), failed=True)
        except Exception as error:  # unanswered, the call would hang for hours
            _say(call, text=f"The wait broke off: {error!r}", failed=True)
        else:
            _say(call, text=str(result), failed=False)


async def _report_progress(call: object, wait: Wait) -> None:
    # OpenCode 1.19 also starts its timeout for the call afresh with each of these.
    while True:
        await asyncio.sleep(_PROGRESS_EVERY)
        figures = {"progress": round(wait.elapsed, 1), "total": wait.cap}
        _say(call, progress={**figures, "message": wait.seen.detail or wait.reason})


def _say(call: object, **news: object) -> None:
    print(json.dumps({"id": call, **news}), flush=True)


def _first(hints: Mapping[str, object], keys: Sequence[str]) -> str | None:
    return next((value for key in keys if isinstance(value := hints.get(key), str)), None)
