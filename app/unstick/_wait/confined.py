"""Look from inside an agent's sandbox, so that a wait sees only what the agent's commands could.

The clock and the line to the supervisor stay outside. Inside runs a process that is told its
condition on each line of its input, looks once for each, and ends with its input.
"""

import asyncio
import os
import sys
from asyncio.subprocess import PIPE, Process
from collections.abc import Sequence
from contextlib import suppress

import msgspec

from unstick._core.text import one_line
from unstick._platform.this_program import own_command
from unstick._wait.arguments import ArgumentError, Arguments
from unstick._wait.conditions import Condition, Look, Target, condition_for

_ENDS_WITHIN = 3.0


class Confined(Condition):
    """`sandbox` is the command that runs another in it."""

    def __init__(self, sandbox: Sequence[str], arguments: Arguments, target: Target) -> None:
        self._command = [*sandbox, *own_command(), "--look"]
        self._order = msgspec.json.encode((arguments, target))
        self._process: Process | None = None
        self._target = target

    async def look(self) -> Look:
        if self._process is None:
            self._process = await asyncio.create_subprocess_exec(
                *self._command, stdin=PIPE, stdout=PIPE, stderr=PIPE
            )
        assert self._process.stdin and self._process.stdout and self._process.stderr
        self._process.stdin.write(self._order + b"\n")
        if not (line := await self._process.stdout.readline()):
            words = (await self._process.stderr.read()).decode(errors="replace").strip()
            last = one_line(words.rpartition("\n")[2], 300)
            raise ArgumentError(f"{self._target} cannot be watched from your sandbox: {last}")
        answer: Look | str = msgspec.json.decode(line, type=Look | str)
        if isinstance(answer, str):
            raise ArgumentError(answer)
        if answer.forbidden:
            raise ArgumentError(
                f"{self._target} is beyond what your sandbox allows ({answer.detail})"
            )
        return answer

    async def aclose(self) -> None:
        """It is not killed, because a sandbox tidies up as it ends."""
        if self._process and self._process.stdin:
            self._process.stdin.close()
            with suppress(TimeoutError):
                await asyncio.wait_for(self._process.communicate(), _ENDS_WITHIN)


def serve() -> None:
    """The process inside."""
    for name in ("ALL_PROXY", "all_proxy"):  # SOCKS, which httpx lacks; there is HTTP_PROXY too
        os.environ.pop(name, None)
    asyncio.run(_answer_orders())


async def _answer_orders() -> None:
    orders, condition = asyncio.StreamReader(limit=2**20), None
    await asyncio.get_running_loop().connect_read_pipe(
        lambda: asyncio.StreamReaderProtocol(orders), sys.stdin
    )
    while order := await orders.readline():
        reply: Look | str
        try:
            arguments, target = msgspec.json.decode(order, type=tuple[Arguments, Target])
            condition = condition or condition_for(arguments, target, in_sandbox=True)
            looking = asyncio.create_task(condition.look())
            # With no network, Codex's sandbox also blocks the socket by which a thread wakes
            # the loop. So the loop wakes itself.
            while not (looking.done() or orders.at_eof()):
                await asyncio.wait([looking], timeout=0.02)
            if not looking.done():
                break
            reply = looking.result()
        except ArgumentError as error:
            reply = str(error)
        print(msgspec.json.encode(reply).decode(), flush=True)
    os._exit(0)  # a look may be stuck in DNS or on a dead mount
