"""Serve one supervisor to another machine, on a pair of streams."""

import asyncio
import json
import re
import time
from collections.abc import Awaitable, Callable
from contextlib import aclosing
from dataclasses import asdict
from typing import Any

import msgspec

from unstick import __version__
from unstick._core.api import requests as r
from unstick._core.api.backend import Backend, BackendError
from unstick._core.api.rows import SessionRow
from unstick._hosts.lines import MAX_LINE, PROTOCOL, Call, Hello, News

REFRESH_EVERY = 10.0
_DURATION = re.compile(r"\b\d+(?:ms|[smhd])\b ?")

Write = Callable[[bytes], Awaitable[None]]


async def relay(backend: Backend, calls: asyncio.StreamReader, write: Write, *, keep: str) -> None:
    """Until `calls` ends. Raises `BackendError` if the supervisor does.

    A problem that begins with `keep` concerns only a person at this machine, and is not sent.
    """
    await write(b"\n" + _line(Hello(PROTOCOL, __version__)))
    answers: set[asyncio.Task[None]] = set()

    async def take_calls() -> None:
        while (line := await calls.readline()).endswith(b"\n"):
            call = msgspec.json.decode(line, type=Call)
            answers.add(task := asyncio.create_task(_answer(backend, call, write)))
            task.add_done_callback(answers.discard)

    async def send_updates() -> None:
        sent: dict[str, tuple[object, float]] = {}
        async with aclosing(backend.subscribe()) as updates:
            async for update in updates:
                own: dict[str, Any] = dict(update)  # its own hosts are not passed on
                for name in ("servers", "unreachable", "sessions", "asks", "entries"):
                    own[name] = [row for row in own[name] if not row["host"]]
                own["sessions"] = [row for row in own["sessions"] if _is_news(row, sent)]
                for gone in update["removed_sessions"]:
                    sent.pop(gone, None)
                about = update["supervisor"]
                unsent = keep, *(f"On {host['name']}: " for host in about["hosts"])
                problems = [each for each in about["problems"] if not each.startswith(unsent)]
                own["supervisor"] = {**about, "hosts": [], "problems": problems}
                await write(_line(News(time.time(), value=own)))

    tasks = [asyncio.create_task(take_calls()), asyncio.create_task(send_updates())]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        done.pop().result()
    finally:
        for task in (*tasks, *answers):
            task.cancel()
        await asyncio.gather(*tasks, *answers, return_exceptions=True)


def _is_news(row: SessionRow, sent: dict[str, tuple[object, float]]) -> bool:
    """A running row changes each second by its durations alone. The near end counts down itself."""
    deadline = row["deadline"] and {**row["deadline"], "remaining_s": 0}
    gist = {**row, "quiet_s": 0, "deadline": deadline, "reason": _DURATION.sub("", row["reason"])}
    last, at = sent.get(row["id"], (None, 0.0))
    if row["running"] and gist == last and time.monotonic() - at < REFRESH_EVERY:
        return False
    sent[row["id"]] = gist, time.monotonic()
    return True


def _line(message: Hello | News) -> bytes:
    """An agent's text can hold half a character, which is no valid JSON."""
    text = json.dumps(msgspec.structs.asdict(message), ensure_ascii=False)
    return text.encode(errors="replace") + b"\n"


async def _answer(backend: Backend, call: Call, write: Write) -> None:
    try:
        if time.time() > call.expires:
            raise BackendError("it was held up on its way, and so was not carried out")
        value = await _carry_out(backend, call)
        line = _line(News(time.time(), call.id, value))
        if len(line) > MAX_LINE:
            raise BackendError(f"the answer is larger than {MAX_LINE // 2**20} MiB")
    except (BackendError, ValueError, TypeError, KeyError) as error:
        line = _line(News(time.time(), call.id, error=str(error)))
    await write(line)


async def _carry_out(backend: Backend, call: Call) -> Any:
    if call.method != "submit":
        return await getattr(backend, call.method)(**call.arguments)
    request: r.Request = msgspec.convert(
        call.arguments, r.ACTIONS[call.arguments["action"]].request
    )
    return asdict(await backend.submit(request, call.arguments["actor"]))
