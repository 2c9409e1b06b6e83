"""The plugin's three routes, and its answers as events."""

from http import HTTPStatus
from pathlib import Path
from typing import Literal

import httpx
import msgspec

from unstick._adapters.interface import RefusedError, RuntimeFaultError
from unstick._core.model.events import CallKind, CallSeen, Timer
from unstick._core.model.orders import CallRef
from unstick._platform import local_sockets

_PROTOCOL = 2
_PATIENCE = 10.0


class OutdatedError(RuntimeFaultError):
    """The plugin came from a version of Unstick that speaks differently."""


class HeldCall(msgspec.Struct, frozen=True, rename="camel"):
    """A call whose deadline the plugin holds. Times are in milliseconds."""

    session: str
    id: str
    kind: Literal["shell", "subagent"]
    limit: float
    given: bool
    started: float
    ends_at: float | None
    pid: int | None = None
    child: str | None = None

    def seen(self) -> CallSeen:
        ends_at = None if self.ends_at is None else self.ends_at / 1000
        return CallSeen(
            self.session,
            self.id,
            kind=CallKind(self.kind),
            timeout=self.limit / 1000 if self.given else None,
            timer=Timer(self.started / 1000, ends_at, movable=True, given=self.given),
            child=self.child,
            pid=self.pid,
        )


class Report(msgspec.Struct, frozen=True):
    revision: int
    calls: tuple[HeldCall, ...]


class _Versioned(msgspec.Struct):
    protocol: int


class PluginClient:
    def __init__(self, socket: Path) -> None:
        self._http = httpx.AsyncClient(transport=local_sockets.connect(socket), trust_env=False)

    async def aclose(self) -> None:
        await self._http.aclose()

    async def report(self) -> Report:
        return await self._ask("GET", "/calls")

    async def next_report(self, revision: int) -> Report:
        """Wait, for as long as it takes, until the held calls differ from `revision`."""
        return await self._ask("GET", f"/calls?after={revision}", patience=None)

    async def move(self, call: CallRef, ends_at: float | None) -> Report:
        moment = None if ends_at is None else ends_at * 1000
        return await self._ask("POST", "/move", {**_named(call), "endsAt": moment})

    async def stop(self, call: CallRef, reason: str) -> Report:
        return await self._ask("POST", "/stop", {**_named(call), "reason": reason})

    async def _ask(
        self, method: str, route: str, body: object = None, patience: float | None = _PATIENCE
    ) -> Report:
        try:
            url = f"http://plugin/unstick{route}"
            response = await self._http.request(method, url, json=body, timeout=patience)
            if response.status_code == HTTPStatus.NOT_FOUND:
                raise RefusedError("the call has already ended")
            content = response.raise_for_status().content
            if msgspec.json.decode(content, type=_Versioned).protocol != _PROTOCOL:
                raise OutdatedError("the plugin is from another version of Unstick")
            return msgspec.json.decode(content, type=Report)
        except (httpx.HTTPError, msgspec.DecodeError) as error:
            cause = str(error) or type(error).__name__
            raise RuntimeFaultError(f"the plugin did not answer properly: {cause}") from error


def _named(call: CallRef) -> dict[str, str]:
    return {"session": call.session.id, "id": call.id}
