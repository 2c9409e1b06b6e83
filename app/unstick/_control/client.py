"""The `Backend` of another process, over its control socket."""

import json
from collections.abc import AsyncGenerator, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from typing import Any, Self

import httpx

from unstick._core.api.backend import BackendError, NotSupervisingError
from unstick._core.api.changes import Changes
from unstick._core.api.conversation import PAGE, Conversation
from unstick._core.api.requests import Actor, Request, Result, name_of
from unstick._core.api.rows import STALE_AFTER, Detail, Entry, Report, Snapshot, Update
from unstick._platform import local_sockets
from unstick._store.paths import Paths

ANSWER_WITHIN = 5.0
ACT_WITHIN = 120.0


class RemoteBackend:
    def __init__(self, paths: Paths, *, relayed: bool = False) -> None:
        """`relayed`: for another machine, which is not to reach this one's hosts."""
        self._client = httpx.AsyncClient(
            transport=local_sockets.connect(paths.socket),
            base_url="http://unstick/v1",
            headers={"Unstick-Relayed": "1"} if relayed else {},
            trust_env=False,
            timeout=ANSWER_WITHIN,
        )

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *error: object) -> None:
        await self._client.aclose()

    async def snapshot(self) -> Snapshot:
        snapshot: Snapshot = await self._call("GET", "/snapshot")
        return snapshot

    async def subscribe(self, *, window: bool = False) -> AsyncGenerator[Update, None]:
        params = {"window": "1"} if window else {}
        with _faults():
            async with self._client.stream(
                "GET", "/updates", params=params, timeout=STALE_AFTER
            ) as response:
                async for line in response.aiter_lines():  # ASCII, so no U+2028 splits a line
                    yield json.loads(line)
        raise NotSupervisingError("the supervisor has stopped")

    async def submit(self, request: Request, actor: Actor) -> Result:
        await self._call(
            "GET", "/detail"
        )  # a frozen supervisor must not get it, and act hours later
        body = json.dumps({"action": name_of(request), "actor": actor, **asdict(request)})
        answer = await self._call("POST", "/submit", content=body, timeout=ACT_WITHIN)
        return Result(answer["done"], answer["message"], answer.get("install"))

    async def detail(self, session: str) -> Detail | None:
        detail: Detail | None = await self._call("GET", "/detail", params={"session": session})
        return detail

    async def history(
        self, *, search: str = "", session: str = "", since: float = 0, limit: int = 1000
    ) -> list[Entry]:
        params = {"search": search, "session": session, "since": since, "limit": limit}
        entries: list[Entry] = await self._call(
            "GET", "/history", params=params, timeout=ACT_WITHIN
        )
        return entries

    async def conversation(
        self, session: str, *, before: str | None = None, limit: int = PAGE
    ) -> Conversation:
        params = {"session": session, "before": before or "", "limit": limit}
        page: Conversation = await self._call(
            "GET", "/conversation", params=params, timeout=ACT_WITHIN
        )
        return page

    async def changes(self, session: str) -> Changes:
        params = {"session": session}
        changes: Changes = await self._call("GET", "/changes", params=params, timeout=ACT_WITHIN)
        return changes

    async def report(self, since: float | None = None) -> Report:
        params = {} if since is None else {"since": since}
        report: Report = await self._call("GET", "/report", params=params, timeout=ACT_WITHIN)
        return report

    async def _call(self, method: str, route: str, **options: Any) -> Any:
        with _faults():
            response = await self._client.request(method, route, **options)
        if response.is_success:
            return response.json()
        explained = response.headers.get("content-type", "").startswith("application/json")
        raise BackendError(
            response.json()["error"]
            if explained
            else f"the supervisor answered {response.status_code}"
        )


@contextmanager
def _faults() -> Iterator[None]:
    try:
        yield
    except httpx.ConnectError as error:
        raise NotSupervisingError(
            "nothing is supervising; start `unstick` or `unstick watch`"
        ) from error
    except httpx.TimeoutException as error:
        raise NotSupervisingError(
            "the supervisor does not answer: it is frozen or suspended"
        ) from error
    except httpx.TransportError as error:
        raise NotSupervisingError("the supervisor has stopped") from error
