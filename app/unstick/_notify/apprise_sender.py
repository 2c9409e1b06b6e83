"""Tell `notify.urls` of asks and stalls that nobody has handled, through Apprise.

The URLs hold tokens, so a message names one only by its place in the list.
"""

import asyncio
import logging
from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib.util import find_spec

from unstick._core.api.board import Alert, Key, SentLog
from unstick._core.model.config import Notify
from unstick._notify.schedule import BURST_WINDOW, SETTLE, away_message

RETRY_AFTER = 60.0

_NO_APPRISE = "notify.urls needs Apprise: install Unstick with its `away` extra."
_NOT_A_URL = "is not a URL that Apprise knows"
_NOT_SENT = "did not take the last message; it is tried each minute while an agent still waits"


@dataclass(slots=True)
class _Receiver:
    sent_log: SentLog[Key] = field(default_factory=SentLog)
    checked: bool = False
    busy: bool = False
    not_before: float = 0.0
    problem: str = ""


class AppriseSender:
    """Each URL has its own record, so one that fails neither delays nor repeats the others."""

    def __init__(self, tasks: asyncio.TaskGroup) -> None:
        self._tasks = tasks
        self._receivers: dict[str, _Receiver] = {}

    def step(self, alerts: Mapping[Key, Alert], notify: Notify, now: float, *, quiet: bool) -> str:
        """Start sending what is due. Returns the standing problem, if there is one."""
        self._receivers = {url: self._receivers.get(url) or _Receiver() for url in notify.urls}
        if notify.urls and find_spec("apprise") is None:
            return _NO_APPRISE
        blocking = {key: alert for key, alert in alerts.items() if alert.kind in ("ask", "stalled")}
        for url, receiver in self._receivers.items():
            due = receiver.sent_log.due(blocking, now, max(SETTLE, notify.after))
            if not receiver.checked:
                receiver.checked = receiver.busy = True
                self._tasks.create_task(_check(url, receiver))
            elif due and not (quiet or receiver.busy or now < receiver.not_before):
                receiver.busy, alerts_due = True, {key: blocking[key] for key in due}
                self._tasks.create_task(_deliver(url, receiver, alerts_due, notify, now))
        return " ".join(
            f"Entry {notify.urls.index(url) + 1} of notify.urls {receiver.problem}."
            for url, receiver in self._receivers.items()
            if receiver.problem
        )


async def _check(url: str, receiver: _Receiver) -> None:
    """A mistake should show while the person is still here to mend it."""
    if await asyncio.to_thread(_post, url, None):
        receiver.busy = False
    else:
        receiver.problem = _NOT_A_URL  # and it stays busy, so it is never tried


async def _deliver(
    url: str, receiver: _Receiver, due: dict[Key, Alert], notify: Notify, now: float
) -> None:
    message = away_message(list(due.values()), include_commands=notify.include_commands)
    sent = await asyncio.to_thread(_post, url, message)
    if sent:
        receiver.sent_log.told(due)
    receiver.problem = "" if sent else _NOT_SENT
    receiver.not_before = now + (BURST_WINDOW if sent else RETRY_AFTER)
    receiver.busy = False


def _post(url: str, message: tuple[str, str] | None) -> bool:
    """With no message, only says whether the URL can be used."""
    import apprise

    logging.getLogger("apprise").disabled = True  # its warnings quote the URL
    sender = apprise.Apprise()
    try:
        known = bool(sender.add(url))
        if not known or message is None:
            return known
        title, body = message
        return bool(sender.notify(body, title, body_format=apprise.NotifyFormat.TEXT))
    except Exception:  # from any of a hundred plugins, and its text could quote the URL
        return False
