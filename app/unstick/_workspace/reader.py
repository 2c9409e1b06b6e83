"""Ask about repositories, in processes that live only while there are questions."""

import asyncio
import os
import pickle
from asyncio.subprocess import DEVNULL, PIPE, Process
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from unstick._core.api.changes import Changes
from unstick._platform.this_program import own_command
from unstick._workspace.found import Checkout, Start, UnreadableError

ANSWER_WITHIN = 50.0
IDLE_FOR = 15.0  # then a process ends, and gives back its memory

Stamp = tuple[str, int]


class NoAnswerError(UnreadableError):
    """The fault may lie with this machine and not the repository, so asking again may help."""


class TooSlowError(NoAnswerError):
    pass


def stamps(head_files: Mapping[str, str]) -> dict[str, Stamp | None]:
    """For each directory, a value that changes with its repository or branch; None if it has none.

    It is far cheaper than a question. `head_files` has `Checkout.head_file` where that is known.
    """
    found: dict[str, Stamp | None] = dict.fromkeys(head_files)
    for directory, head_file in head_files.items():
        with suppress(OSError, ValueError, StopIteration):
            folder = Path(os.path.realpath(directory, strict=True))
            if not folder.samefile(directory):  # a container's, which libgit2 would take for ours
                continue
            top = next(each for each in (folder, *folder.parents) if (each / ".git").exists())
            found[directory] = str(top), 0
            found[directory] = str(top), Path(head_file or top / ".git/HEAD").stat().st_mtime_ns
    return found


class Reader:
    """Its questions raise `UnreadableError`."""

    def __init__(self) -> None:
        self._idle: dict[Process, float] = {}  # since when
        # An ask may be waiting to know its repository, so that never queues behind a large diff.
        self._quick, self._slow = asyncio.Semaphore(1), asyncio.Semaphore(2)

    async def locate(self, directory: str) -> Checkout:
        async with self._quick:
            checkout: Checkout = await self._ask("locate", directory)
        return checkout

    async def start(self, directory: str, at: float) -> Start:
        async with self._slow:
            start: Start = await self._ask("start", directory, at)
        return start

    async def changes(self, directory: str, start: Start) -> Changes:
        async with self._slow:
            changes: Changes = await self._ask("changes", directory, start)
        return changes

    async def end_idle(self, idle_for: float = IDLE_FOR) -> None:
        before = asyncio.get_running_loop().time() - idle_for
        while stale := next((each for each, at in self._idle.items() if at <= before), None):
            del self._idle[stale]
            await _end(stale)

    async def _ask(self, *question: object) -> Any:
        process = self._idle.popitem()[0] if self._idle else await _started()
        try:
            async with asyncio.timeout(ANSWER_WITHIN):
                answer = await _exchange(process, question)
        except BaseException as error:
            await _end(process)
            if isinstance(error, TimeoutError):
                raise TooSlowError(f"reading it took over {ANSWER_WITHIN:.0f} seconds") from None
            if isinstance(error, OSError | EOFError):
                raise NoAnswerError("the process that was reading it ended") from None
            raise
        self._idle[process] = asyncio.get_running_loop().time()
        if isinstance(answer, UnreadableError):
            raise answer
        return answer


async def _started() -> Process:
    try:
        return await asyncio.create_subprocess_exec(
            *own_command(),
            "--read-repositories",
            stdin=PIPE,
            stdout=PIPE,
            stderr=DEVNULL,
            # pygit2 fails to load where it finds no certificates, though none is needed here.
            env=os.environ | {"SSL_CERT_FILE": "", "SSL_CERT_DIR": "/"},
        )
    except OSError as error:
        raise NoAnswerError(f"no process could be started to read it: {error}") from None


async def _exchange(process: Process, question: object) -> object:
    assert process.stdin and process.stdout
    process.stdin.write(pickle.dumps(question))
    await process.stdin.drain()
    length = int(await process.stdout.readuntil())
    return pickle.loads(await process.stdout.readexactly(length))


async def _end(process: Process) -> None:
    with suppress(ProcessLookupError):
        process.kill()
    await process.communicate(b"")
