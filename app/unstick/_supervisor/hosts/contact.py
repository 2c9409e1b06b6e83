"""Keep one host's rows published, and connect again whenever it is lost."""

import asyncio
import shlex
from collections.abc import Callable
from dataclasses import asdict, replace
from typing import Any, TypeVar, get_args

import msgspec

from unstick._core.api import requests as r
from unstick._core.api.rows import (
    CONNECTING,
    Control,
    HostRow,
    OffRow,
    ServerRow,
    SessionRow,
    Update,
)
from unstick._core.model.config import Host
from unstick._core.model.size_caps import MAX_ASKS, MAX_SESSIONS
from unstick._core.text import one_line
from unstick._hosts.channel import Channel, HostError, UnansweredError, connected
from unstick._hosts.far_rows import FarRows, qualified, without_cycles
from unstick._hosts.lines import Method
from unstick._supervisor.context import Context, nap
from unstick._supervisor.publisher import Publisher

T = TypeVar("T")

FIRST_DELAY, LONGEST_DELAY = 1.0, 60.0
STEADY_AFTER = 30.0  # a connection that lasted this long starts the delays again


class HostContact:
    def __init__(self, context: Context, publisher: Publisher, host: Host) -> None:
        self.host = host
        self.last: Update | None = None  # None while it is out of contact
        self.owed: tuple[r.GoAway | r.ComeBack, r.Actor] | None = None  # known not to have arrived
        self._context, self._publisher = context, publisher
        self._channel: Channel | None = None
        self._problem, self._version = CONNECTING, ""
        self._announces: list[str] = []
        self._sessions: dict[str, SessionRow] = {}
        self._asks: set[str] = set()
        self._poked = asyncio.Event()
        self._task = context.spawn(f"the host {host.name}", self._run())

    def close(self) -> None:
        self._task.cancel()
        self._forget(set(self._sessions), set(self._asks))

    def poke(self) -> None:
        self._poked.set()

    @property
    def row(self) -> HostRow:
        return {
            "name": self.host.name,
            "command": list(self.host.command),
            "connected": self.last is not None,
            "problem": self._problem,
            "version": self._version,
            "away": bool(self.last and self.last["supervisor"]["away"]),
            "away_plan": self.last["supervisor"]["away_plan"] if self.last else None,
            "announces": self._announces,
        }

    @property
    def servers(self) -> list[ServerRow]:
        """Out of contact, the host itself stands for them, so that it is a blind spot."""
        if self.last:
            return self.last["servers"]
        return [
            {
                "id": qualified(self.host.name, ""),
                "url": shlex.join(self.host.command),
                "runtime": "",
                "label": self.host.name,
                "version": self._version,
                "health": "lost",
                "problem": self._problem,
                "origin": "found",
                "checked_at": None,
                "abilities": [],
                "install": None,
                "skipped_events": 0,
                "ended": False,
                "host": self.host.name,
            }
        ]

    async def fetch(self, method: Method, read: Callable[[FarRows, Any], T], **arguments: Any) -> T:
        """Raises `HostError`. A `since` is on this machine's clock."""
        if not (channel := self._channel):
            raise HostError(f"{self.host.name} is out of contact: {self._problem}")
        if arguments.get("since"):
            arguments["since"] -= channel.offset
        try:
            sent = await channel.call(method, **arguments)
            return read(FarRows(self.host.name, channel.offset), sent)
        except HostError as error:
            raise type(error)(f"{self.host.name}: {error}") from None

    async def submit(self, request: r.Request, actor: r.Actor) -> r.Result:
        """Once: what may have arrived is never sent again."""
        if isinstance(request, r.GoAway) and request.until and self._channel:
            request = replace(request, until=request.until - self._channel.offset)
        try:
            return await self.fetch(
                "submit", _result, action=r.name_of(request), actor=actor, **asdict(request)
            )
        except UnansweredError as error:
            return r.Result(False, f"{error}; it may have been done, so look before you repeat it")
        except HostError as error:
            return r.Result(False, str(error))

    async def _run(self) -> None:
        delay, clock = FIRST_DELAY, asyncio.get_running_loop().time
        while True:
            began = clock()
            try:
                await self._follow()
            except HostError as error:
                self._lose(str(error))
            except Exception as error:
                self._lose(self._context.report_error(f"the host {self.host.name}", error))
            delay = FIRST_DELAY if self._was_steady(clock() - began) else delay
            await nap(self._poked, delay)
            delay = min(2 * delay, LONGEST_DELAY)

    def _was_steady(self, seconds: float) -> bool:
        return seconds > STEADY_AFTER and bool(self._version)

    async def _follow(self) -> None:
        self._version = ""
        async with connected(self.host) as channel:
            try:
                while True:
                    sent = await channel.next_update()
                    self._take(FarRows(self.host.name, channel.offset).update(sent))
                    self._channel, self._version = channel, channel.version
                    if owed := self.owed:
                        self.owed = None
                        self._context.spawn("telling a host of Away", self.submit(*owed))
            finally:
                self._channel = None

    def _take(self, update: Update) -> None:
        sessions, asks = set(update["removed_sessions"]), set(update["removed_asks"])
        if self.last is None:  # the first of a connection holds every row
            sessions = self._sessions.keys() - {row["id"] for row in update["sessions"]}
            asks = self._asks - {row["id"] for row in update["asks"]}
        sessions, asks = sessions & self._sessions.keys(), asks & self._asks
        self._forget(sessions, asks)
        for session in update["sessions"]:
            if session["id"] not in self._sessions and len(self._sessions) >= MAX_SESSIONS:
                raise HostError(f"it lists more than {MAX_SESSIONS:,} sessions")
            session = self._sessions[session["id"]] = without_cycles(self._sessions, session)
            self._publisher.set_session(session["id"], session)
        for ask in update["asks"]:
            if ask["id"] not in self._asks and len(self._asks) >= MAX_ASKS:
                raise HostError(f"it lists more than {MAX_ASKS:,} asks")
            self._asks.add(ask["id"])
            self._publisher.set_ask(ask["id"], ask)
        is_urgent = self.last is None or update["asks"] or asks or update["entries"]
        self.last, self._problem = update, ""
        self._announces = update["supervisor"]["announces"][:10]
        if is_urgent:
            self._publisher.publish(update["entries"])
        elif update["sessions"] or sessions:
            self._context.wake_soon()

    def _forget(self, sessions: set[str], asks: set[str]) -> None:
        for session in sessions:
            del self._sessions[session]
            self._publisher.set_session(session, None)
        for ask in asks:
            self._asks.remove(ask)
            self._publisher.set_ask(ask, None)

    def _lose(self, problem: str) -> None:
        """What was last seen stays listed, so that nothing is announced again when it is back."""
        was_connected, self.last, self._problem = self.last is not None, None, problem
        off = OffRow(reason=f"{self.host.name} is out of contact", install=None)
        for id, row in self._sessions.items() if was_connected else ():
            lost: SessionRow = {**row, "off": dict.fromkeys(get_args(Control), off)}
            if row["running"]:
                lost["state"], lost["reason"], lost["deadline"] = "unknown", off["reason"], None
                lost["cause"] = {"kind": "no_contact", "since_at": self._context.now()}
                lost["needs_you"] = "ask" if row["needs_you"] == "ask" else None
                lost["worst_below"] = None
            self._publisher.set_session(id, lost)
        for id in self._asks:
            self._publisher.set_ask(id, {**self._publisher.asks[id], "off": off})
        self._publisher.publish()


def _result(_: FarRows, sent: Any) -> r.Result:
    try:
        result = msgspec.convert(sent, r.Result)
    except msgspec.ValidationError:
        raise UnansweredError("its answer cannot be read") from None
    return r.Result(result.done, one_line(result.message, 2000))
