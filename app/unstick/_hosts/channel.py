"""One connection to a host: its command's process, the updates from it, and calls through it."""

import asyncio
import itertools
import time
from collections import deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any

import msgspec

from unstick import __version__
from unstick._core.api.backend import BackendError
from unstick._core.model.config import Host
from unstick._core.text import one_line
from unstick._hosts.failures import explain
from unstick._hosts.lines import MAX_LINE, PROTOCOL, Call, Hello, Method, News
from unstick._platform.lifetime import end_piped, start_piped

CONNECT_WITHIN = 30.0  # ssh, and perhaps the start of a supervisor
SILENT_AFTER = 12.0  # updates come every two seconds; the relay gives up on its supervisor at 10
CALL_EXPIRES = 20.0
ANSWER_WITHIN = 120.0
MAX_GREETING = 1000  # lines that a shell's start-up files may print


class HostError(BackendError):
    """The message says what is wrong with the host, without its name."""


class UnansweredError(HostError):
    """A call was sent, and the connection ended before its answer."""


@asynccontextmanager
async def connected(host: Host) -> AsyncIterator["Channel"]:
    try:
        # With no terminal and no dialog, ssh fails at once where it would ask something.
        process = await start_piped(host.command, SSH_ASKPASS_REQUIRE="never")
    except OSError as error:
        raise HostError(f"`{host.command[0]}` cannot be run here: {error.strerror}") from error
    channel = Channel(host, process)
    try:
        await channel.greet()
        yield channel
    finally:
        await channel.close()


async def try_host(host: Host) -> str:
    """Connect once. Returns the version of its Unstick, or raises `HostError`."""
    async with connected(host) as channel:
        await channel.next_update()
        return channel.version


class Channel:
    def __init__(self, host: Host, process: asyncio.subprocess.Process) -> None:
        assert process.stdin and process.stdout and process.stderr
        self.version = ""
        self.offset = 0.0  # add it to a far time to get this machine's
        self._host, self._process = host, process
        self._input, self._output = process.stdin, process.stdout
        self._buffer = bytearray()
        self._errors = b""
        self._reading_errors = asyncio.create_task(self._keep_errors(process.stderr))
        self._offsets: deque[float] = deque(maxlen=10)
        self._numbers = itertools.count(1)
        self._calls: dict[int, asyncio.Future[News | None]] = {}

    async def greet(self) -> None:
        for _ in range(MAX_GREETING):
            line = await self._line(CONNECT_WITHIN)
            with suppress(ValueError, msgspec.MsgspecError, RecursionError):
                hello = msgspec.json.decode(line, type=Hello)
                self.version = one_line(hello.version, 40)
                if hello.unstick_relay == PROTOCOL:
                    return
                older = "there" if hello.unstick_relay < PROTOCOL else "here"
                raise HostError(
                    f"its Unstick {self.version} cannot talk to this one, {__version__}; "
                    f"upgrade Unstick {older}"
                )
        raise HostError("its command prints something else than `unstick relay` does")

    async def next_update(self) -> Any:
        """Answers to calls are passed on meanwhile, so keep calling this."""
        while True:
            try:
                news = msgspec.json.decode(await self._line(SILENT_AFTER), type=News)
            except (ValueError, msgspec.MsgspecError, RecursionError) as error:
                raise HostError(f"it sent a malformed line ({one_line(str(error), 200)})") from None
            self._compare_clocks(news.now)
            if news.id is None:
                return news.value
            if (waiting := self._calls.get(news.id)) and not waiting.done():
                waiting.set_result(news)

    async def call(self, method: Method, **arguments: Any) -> Any:
        number, expires = next(self._numbers), time.time() - self.offset + CALL_EXPIRES
        line = msgspec.json.encode(Call(number, method, arguments, expires))
        answer = self._calls[number] = asyncio.get_running_loop().create_future()
        try:
            self._input.write(line + b"\n")
            news = await asyncio.wait_for(answer, ANSWER_WITHIN)
        except TimeoutError:
            news = None
        finally:
            del self._calls[number]
        if news is None:
            raise UnansweredError("it did not answer")
        if news.error is not None:
            raise HostError(one_line(news.error, 800))
        return news.value

    async def close(self) -> None:
        for waiting in self._calls.values():
            if not waiting.done():
                waiting.set_result(None)
        self._reading_errors.cancel()
        await end_piped(self._process)

    def _compare_clocks(self, far_now: float) -> None:
        """The quickest of the last lines tells best. Small changes are left, so that rows rest."""
        self._offsets.append(time.time() - far_now)
        if abs(min(self._offsets) - self.offset) > 0.5:
            self.offset = min(self._offsets)

    async def _line(self, patience: float) -> bytes:
        """`patience` is for each piece, so that a long line may come slowly."""
        searched = 0
        while (end := self._buffer.find(b"\n", searched)) < 0:
            if (searched := len(self._buffer)) > MAX_LINE:
                raise HostError(f"it sent a line of more than {MAX_LINE // 2**20} MiB")
            try:
                async with asyncio.timeout(patience):
                    piece = await self._output.read(2**16)
            except TimeoutError:
                said = self._errors and f" ({explain(self._host, None, self._said)})"
                raise HostError(f"it has sent nothing for {patience:g} s{said or ''}") from None
            if not piece:
                raise HostError(await self._why_it_ended())
            self._buffer += piece
        line = bytes(self._buffer[:end])
        del self._buffer[: end + 1]
        await asyncio.sleep(0)  # a host that floods must leave the others their turn
        return line

    async def _why_it_ended(self) -> str:
        with suppress(TimeoutError):
            async with asyncio.timeout(2):
                await asyncio.shield(self._reading_errors)
                await self._process.wait()
        return explain(self._host, self._process.returncode, self._said)

    @property
    def _said(self) -> str:
        return self._errors.decode(errors="replace")

    async def _keep_errors(self, errors: asyncio.StreamReader) -> None:
        while piece := await errors.read(2**16):
            self._errors = (self._errors + piece)[-4000:]
