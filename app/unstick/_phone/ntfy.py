"""Talk to an ntfy server. No error or log line from here holds the topic or a token."""

import asyncio
import json
import logging
import re
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from typing import Any, NoReturn, Self

import httpx

from unstick._core.model.config import Phone
from unstick._core.text import one_line
from unstick._phone.outbox import Post
from unstick._store import passwords
from unstick._store.values import exposes_password, is_loopback

TOKEN_VARIABLE = "UNSTICK_PHONE_TOKEN"
KEYRING_WAIT = 2.0  # a locked one answers only when a person does
_TIMEOUT = httpx.Timeout(15)
_LISTENING = httpx.Timeout(15, read=120)  # ntfy sends a keepalive each 45 seconds
_MAX_LINE = 65_536
_REFUSALS = {
    401: "does not accept the access token",
    403: "refuses access; it wants an access token that may read and write both topics",
    429: "says that its rate limit is used up",
}
_DAILY_QUOTA = re.compile(rb'"code":\s*42908\b')
_LOCKED = (
    "wants an access token, and the keyring has not answered. "
    f"Unlock it, or give the token in {TOKEN_VARIABLE}"
)


class PhoneError(Exception):
    """The message says what is wrong, and is safe to show."""


class QuotaError(PhoneError):
    """The server takes no more messages today."""


class _RefusedError(PhoneError):
    """The server understood, and would say the same again."""


def keyring_name(server: str) -> str:
    """Not the bare address, under which an agent server's password is kept."""
    return f"ntfy {server}"


def check_access_token(server: str, token: str) -> None:
    if not re.fullmatch(r"[!-~]{1,500}", token):
        raise PhoneError("An access token is one word of ASCII, such as tk_ and 29 characters.")
    if exposes_password(server):
        raise PhoneError(f"The access token is not sent to {server} unencrypted; use https.")


class Ntfy:
    def __init__(self, phone: Phone, transport: httpx.AsyncBaseTransport | None = None) -> None:
        self._server, self._topic = phone.server, phone.topic
        self._replies = f"{phone.server}/{phone.topic}-reply"
        self._client = httpx.AsyncClient(
            transport=transport, timeout=_TIMEOUT, trust_env=not is_loopback(phone.server)
        )
        self._stored: asyncio.Task[str | None] | None = None  # the keyring's answer
        self._stored_by = 0.0
        self._last_heard = "all"

    async def __aenter__(self) -> Self:
        logging.getLogger("httpx").addFilter(self._keeps_topic_secret)  # it logs each URL
        return self

    async def __aexit__(self, *error: object) -> None:
        logging.getLogger("httpx").removeFilter(self._keeps_topic_secret)
        if self._stored:
            self._stored.cancel()
        await self._client.aclose()

    async def send(self, post: Post) -> None:
        if (message := post.message) is None:
            # ntfy 2.11 cannot delete. The message stays, but its buttons are dead either way.
            with suppress(_RefusedError):
                url = f"{self._server}/{self._topic}/{post.id}"
                async with self._request("DELETE", url) as response:
                    await response.aread()
            return
        # A button has no headers: whoever reads the message would get the access token.
        actions = [
            {"action": "http", "label": b.label, "url": self._replies, "body": t, "clear": True}
            for b, t in zip(message.buttons, post.tokens, strict=True)
        ]
        content = {
            "topic": self._topic,
            "sequence_id": post.id,
            "title": message.title,
            "message": message.body,
            "priority": message.priority,
            "actions": [action | {"method": "POST"} for action in actions],
        }
        async with self._request("POST", f"{self._server}/", json=content) as response:
            self._event(await response.aread())  # any web server may answer 200

    async def listen(self, heard: Callable[[str], None]) -> NoReturn:
        """Pass on what is posted to the reply topic, from where the last call left off, and "" for
        each other sign of life. Old posts may come again. It ends by raising `PhoneError`.
        """
        # Not a generator: closing one would leave httpx's own open, and qasync never closes them.
        since, rest = {"since": self._last_heard}, b""
        async with self._request(
            "GET", f"{self._replies}/json", params=since, timeout=_LISTENING
        ) as response:
            async for chunk in response.aiter_bytes():
                *lines, rest = (rest + chunk).split(b"\n")
                if len(rest) > _MAX_LINE:
                    raise self._not_ntfy()
                for event in map(self._event, lines):
                    posted = event["event"] == "message"
                    if posted and re.fullmatch(r"[A-Za-z0-9]{1,64}", str(event.get("id"))):
                        self._last_heard = str(event.get("id"))
                    heard(str(event.get("message", "")).strip() if posted else "")
        raise self._fault("closed the connection")

    @asynccontextmanager
    async def _request(
        self, method: str, url: str, **options: Any
    ) -> AsyncIterator[httpx.Response]:
        headers = await self._headers()
        try:
            async with self._client.stream(method, url, headers=headers, **options) as response:
                if not response.is_success:
                    raise await self._refusal(response)
                yield response
        except httpx.ConnectError as error:
            raise self._fault(f"cannot be reached ({one_line(str(error), 120)})") from None
        except (httpx.HTTPError, httpx.InvalidURL) as error:  # whose text may quote the URL
            raise self._fault(f"did not answer properly ({type(error).__name__})") from None

    async def _refusal(self, response: httpx.Response) -> PhoneError:
        status = response.status_code
        what = _REFUSALS.get(status, f"answered with HTTP status {status}")
        if status == 429:
            if _DAILY_QUOTA.search(await response.aread()):
                return self._fault("has taken its daily quota of messages", QuotaError)
        elif status in (401, 403) and self._stored:
            if not self._stored.done():
                return self._fault(_LOCKED)
            self._stored = None  # a new token may have been stored since
        elif status in (400, 404, 405, 501):
            return self._fault(what, _RefusedError)
        return self._fault(what)

    async def _headers(self) -> dict[str, str]:
        """Most servers need no token, so a keyring that does not answer holds nothing up."""
        token = next(iter(passwords.from_environment([TOKEN_VARIABLE])), "").strip()
        if not token:
            if (stored := self._stored) is None:
                stored = self._stored = asyncio.create_task(
                    passwords.from_keyring(keyring_name(self._server))
                )
                self._stored_by = time.monotonic() + KEYRING_WAIT
            if not stored.done():
                await asyncio.wait([stored], timeout=max(0, self._stored_by - time.monotonic()))
            token = (stored.result() or "").strip() if stored.done() else ""
        if token:
            check_access_token(self._server, token)
        return {"Authorization": f"Bearer {token}"} if token else {}

    def _event(self, line: bytes) -> dict[str, Any]:
        try:
            event = json.loads(line)
        except (ValueError, RecursionError):
            raise self._not_ntfy() from None
        if not isinstance(event, dict) or "event" not in event:
            raise self._not_ntfy()
        return event

    def _not_ntfy(self) -> PhoneError:
        return self._fault("does not answer as ntfy does")

    def _fault(self, what: str, kind: type[PhoneError] = PhoneError) -> PhoneError:
        return kind(f"The phone's server, {self._server}, {what}.")

    def _keeps_topic_secret(self, record: logging.LogRecord) -> bool:
        return self._topic not in record.getMessage()
