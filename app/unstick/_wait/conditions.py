"""What a wait can wait for. A look never blocks the event loop, and can be abandoned."""

import asyncio
import ipaddress
import os
import stat
import time
from abc import ABC, abstractmethod
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, get_args

import httpx
import psutil

from unstick._core.text import clip, one_line, span, unstyled
from unstick._wait.arguments import ArgumentError, Arguments
from unstick._wait.pattern import Pattern

Mode = Literal["until_file", "until_url", "until_pid_exit", "until_text"]
Target = Literal[Mode, "cancel_if_file"]

MAX_MATCH = 200
_REQUEST_SECONDS = 10
_MAX_REDIRECTS = 5
# Besides 405 and 501: routers answer 404 for a method with no route, and signed URLs 403.
_HEAD_REFUSED = {400, 403, 404, 405, 501}


@dataclass(frozen=True, slots=True)
class Look:
    detail: str = ""  # never a file's content or a response's body
    met: bool = False
    fraction: float | None = None
    match: str | None = None
    forbidden: bool = False  # the system would not let it look


class Condition(ABC):
    first = Look()  # what to say until a look has returned

    @abstractmethod
    async def look(self) -> Look: ...

    async def aclose(self) -> None:  # noqa: B027 - not every condition holds something
        """Release what the condition holds."""


def condition_for(arguments: Arguments, target: Target, *, in_sandbox: bool = False) -> Condition:
    """The condition that one of the arguments names."""
    match target:
        case "until_url":
            return UrlAnswers(arguments.until_url.strip(), arguments.until_url_status, in_sandbox)
        case "until_pid_exit":
            return ProcessEnds(arguments.until_pid_exit)
        case "until_file":
            path = path_argument(target, arguments.until_file)
            return FileSettles(path, arguments.stable_ms / 1000, arguments.min_size_bytes)
        case "until_text":
            path = path_argument(target, arguments.until_text)
            pattern = Pattern(arguments.until_text_pattern, arguments.text_pattern_flags)
            return TextAppears(path, pattern, arguments.text_tail_bytes)
        case "cancel_if_file":
            return FileExists(path_argument(target, arguments.cancel_if_file))


def mode_of(arguments: Arguments) -> Target | None:
    """None for a fixed delay."""
    return next((mode for mode in get_args(Mode) if getattr(arguments, mode)), None)


def path_argument(name: str, text: str) -> Path:
    if "\0" in text:
        raise ArgumentError(f"{name} is not a path: it holds a NUL character")
    try:
        return Path(text).expanduser().absolute()
    except (RuntimeError, OSError) as error:
        raise ArgumentError(f"{name} is not a usable path: {error}") from None


class FileExists(Condition):
    def __init__(self, path: Path) -> None:
        self._path = path

    async def look(self) -> Look:
        exists = await asyncio.to_thread(os.path.exists, self._path)
        return Look(f"{_name(self._path)} exists", met=True) if exists else Look()


class FileSettles(Condition):
    def __init__(self, path: Path, stable: float, least: int) -> None:
        self._path, self._stable, self._least = path, stable, least
        self._size: int | None = None
        self._since = 0.0

    async def look(self) -> Look:
        try:
            size = (await asyncio.to_thread(self._path.stat)).st_size
        except OSError as error:
            self._size = None
            return _unreadable(self._path, error)
        if size != self._size:
            self._size, self._since = size, time.monotonic()
        steady = time.monotonic() - self._since
        detail = f"{_name(self._path)}: {_amount(size)}"
        if self._least:
            detail += f" of {_amount(self._least)}"
        if steady >= 1:
            detail += f", unchanged for {span(steady)}"
        fraction = min(1.0, size / self._least) if self._least else None
        return Look(detail, size >= self._least and steady >= self._stable, fraction)


class TextAppears(Condition):
    def __init__(self, path: Path, pattern: Pattern, tail: int) -> None:
        self._path, self._pattern, self._tail = path, pattern, tail
        self._searched: bytes | None = None
        self._pinned: str | None = None

    def pin(self) -> None:
        """The path was allowed for where it leads now. A link made later must not move it."""
        self._pinned = os.path.realpath(self._path)

    async def look(self) -> Look:
        try:
            return await asyncio.to_thread(self._search)
        except OSError as error:
            return _unreadable(self._path, error)

    def _search(self) -> Look:
        name = _name(self._path)
        status = self._path.stat()
        if self._pinned not in (None, os.path.realpath(self._path)):
            raise ArgumentError(f"until_text: {name} has become a link; wait on its target instead")
        if not stat.S_ISREG(status.st_mode):  # even opening a FIFO would disturb its writer
            raise ArgumentError(f"until_text must be a regular file, and {name} is not")
        # Opened afresh each time, to follow a log that rotates.
        descriptor = os.open(self._path, os.O_RDONLY | os.O_NONBLOCK)
        try:
            size = os.fstat(descriptor).st_size
            tail = os.pread(descriptor, self._tail, max(0, size - self._tail))
        finally:
            os.close(descriptor)
        if tail != self._searched:
            self._searched = tail
            match = self._pattern.search(unstyled(tail.decode("utf-8-sig", "replace")))
            if match is not None:
                return Look(f"{name} matches", met=True, match=clip(match, MAX_MATCH))
        return Look(f"{name}: no match in {_amount(size)}")


class ProcessEnds(Condition):
    def __init__(self, pid: int) -> None:
        self._pid = pid
        self._process: psutil.Process | None = None

    async def look(self) -> Look:
        with suppress(psutil.NoSuchProcess):
            self._process = self._process or psutil.Process(self._pid)
            # is_running compares start times, so it is false for a pid that was reused.
            if self._process.is_running() and self._process.status() != psutil.STATUS_ZOMBIE:
                return Look(f"process {self._pid} is running")
        news = "has ended" if self._process else "was not running"
        return Look(f"process {self._pid} {news}", met=True)


class UrlAnswers(Condition):
    def __init__(self, text: str, status: int, in_sandbox: bool) -> None:
        try:
            self._url = url = httpx.URL(text)
            usable = url.scheme in {"http", "https"} and url.host and (url.port or 0) < 2**16
        except (httpx.InvalidURL, ValueError):
            usable = False
        if not usable:
            raise ArgumentError("until_url must be an http:// or https:// URL")
        self._status = status
        # The user, password and query are left out: they may be secrets.
        self._name = one_line(f"{url.netloc.decode()}{url.path.rstrip('/')}", 80)
        # A sandbox's proxy is its only way out, even to this machine.
        use_proxy = in_sandbox or not _is_this_machine(url.host)
        self._client = httpx.AsyncClient(trust_env=use_proxy, timeout=None)
        self.first = Look(f"{self._name}: no answer")

    async def look(self) -> Look:
        try:
            async with asyncio.timeout(_REQUEST_SECONDS):
                status = await self._head_then_get()
        except TimeoutError:
            return self.first
        except httpx.ConnectError as error:
            if _is_forbidden(error):
                return Look(f"{self._name}: no connection is permitted", forbidden=True)
            return Look(f"{self._name}: cannot connect ({one_line(str(error), 120)})")
        except (httpx.HTTPError, httpx.InvalidURL):  # the message could quote the response
            return Look(f"{self._name}: no valid answer")
        if status == self._status:
            return Look(f"{self._name}: status {status}", met=True)
        return Look(f"{self._name}: status {status}, waiting for {self._status}")

    async def aclose(self) -> None:
        await self._client.aclose()

    async def _head_then_get(self) -> int:
        with suppress(httpx.RemoteProtocolError, httpx.ReadError):  # hanging up is a refusal too
            status = await self._ask("HEAD")
            if status == self._status or status not in _HEAD_REFUSED:
                return status
        return await self._ask("GET")

    async def _ask(self, method: str) -> int:
        """Follow redirects by hand, so that no body is read and no other host is reached."""
        request = self._client.build_request(method, self._url)
        for _ in range(_MAX_REDIRECTS + 1):
            response = await self._client.send(request, stream=True)
            await response.aclose()
            onward = response.next_request
            if response.status_code == self._status or not onward:
                break
            if onward.url.host != self._url.host:
                break
            request = onward
        return response.status_code


def _is_forbidden(error: BaseException | None) -> bool:
    """httpx wraps the system's error several times over."""
    if isinstance(error, BaseExceptionGroup):
        return all(map(_is_forbidden, error.exceptions))
    if error is None or isinstance(error, PermissionError):
        return error is not None
    return _is_forbidden(error.__cause__ or error.__context__)


def _is_this_machine(host: str) -> bool:
    with suppress(ValueError):
        address = ipaddress.ip_address(host)
        return address.is_loopback or address.is_unspecified
    return host.rpartition(".")[2] == "localhost"


def _unreadable(path: Path, error: OSError) -> Look:
    if isinstance(error, FileNotFoundError):
        return Look(f"{_name(path)}: not in {one_line(str(path.parent))} yet")
    return Look(f"{_name(path)}: {error.strerror}", forbidden=isinstance(error, PermissionError))


def _name(path: Path) -> str:
    return one_line(path.name or str(path), 80)


def _amount(size: float) -> str:
    for unit in ("B", "kB", "MB", "GB"):
        if size < 999.5:
            return f"{size:.3g} {unit}"
        size /= 1000
    return f"{size:.1f} TB"
