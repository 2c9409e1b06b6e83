"""Native notifications, through desktop-notifier."""

import asyncio
import html
import logging
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from unstick._notify.schedule import AlertButton, Announcement
from unstick._platform.cocoa import turn_run_loop
from unstick._platform.system import is_macos
from unstick._store.paths import resource

TIMEOUT = 5.0

OFF = "Desktop notifications are off: "
_NO_SERVICE = (
    "no notification service answers on the D-Bus session bus. Start one, such as dunst, "
    "or set notify.desktop = false."
)
_NOT_ALLOWED = "allow them for Unstick in the system's settings."
_NO_ANSWER_ON_MACOS = "macOS did not take one. `unstick doctor --self-test` tries again."


class DesktopError(Exception):
    """The message names the cause and the fix."""


def _no_service() -> DesktopError:
    return DesktopError(OFF + (_NO_ANSWER_ON_MACOS if is_macos() else _NO_SERVICE))


class Desktop:
    """One connection to the desktop's notification service."""

    def __init__(self) -> None:
        from desktop_notifier import Icon

        self._service: Any = _service_class()(
            "Unstick", Icon(path=resource("icons", "unstick.svg"))
        )
        self.has_buttons = False
        self._markup = False
        self._shows_body = False
        # Each notice of this connection's that is not yet withdrawn, and D-Bus's number for it.
        self._numbers: dict[str, int | None] = {}
        self._token = ""
        self._run_loop: asyncio.Task[None] | None = None

    async def open(self) -> None:
        from desktop_notifier import Capability

        self._run_loop = asyncio.create_task(turn_run_loop())
        try:  # macOS answers only once the person has, and the away URLs must not wait for that
            asking = asyncio.shield(self._service.request_authorisation())
            allowed = await asyncio.wait_for(asking, TIMEOUT)
        except TimeoutError:
            raise DesktopError(OFF + _NOT_ALLOWED) from None
        if not allowed:
            if getattr(sys, "frozen", False):
                raise DesktopError(OFF + _NOT_ALLOWED)
            # Homebrew's Python is an app bundle, but not one that macOS lets notify.
            self._service = _applescript()("Unstick")
        try:
            async with asyncio.timeout(TIMEOUT):
                capabilities = await self._service.get_capabilities()
                if dbus := getattr(self._service, "interface", None):
                    # desktop-notifier 6.2 passes on neither this capability nor the token.
                    self._markup = "body-markup" in await dbus.call_get_capabilities()
                    if hasattr(dbus, "on_activation_token"):
                        dbus.on_activation_token(self._keep_token)
        except Exception as error:  # each platform's service has errors of its own
            raise _no_service() from error
        if not capabilities:
            raise _no_service()
        self._shows_body = Capability.MESSAGE in capabilities
        self.has_buttons = Capability.BUTTONS in capabilities

    def take_token(self) -> str:
        """What came with the last press, if anything. Wayland raises one window for it."""
        token, self._token = self._token, ""
        return token

    def _keep_token(self, number: int, token: str) -> None:
        if number in self._numbers.values():  # every program's are broadcast
            self._token = token

    async def send(
        self, notice: Announcement, pressed: Callable[[Announcement, AlertButton], None]
    ) -> None:
        from desktop_notifier import Button, Notification

        dispatched = asyncio.Event()
        notification = Notification(
            notice.title,
            html.escape(notice.body, quote=False) if self._markup else notice.body,
            buttons=tuple(
                # macOS keeps the first identifiers that it saw for each set of labels.
                Button(action.label, partial(pressed, notice, action), f"button:{action.label}")
                for action in notice.actions
                if self._shows_body or not action.approves
            ),
            on_clicked=partial(pressed, notice, notice.actions[-1]),
            on_dispatched=dispatched.set,
            timeout=0 if notice.lasting else -1,
            identifier=notice.id,
        )
        with suppress(TimeoutError):
            async with asyncio.timeout(TIMEOUT):
                await self._service.send(notification)
        # A send that failed returns like any other.
        if not dispatched.is_set():
            raise _no_service()
        # dunst 1.9 keeps a notification up after a press, but desktop-notifier 6.2 forgets it
        # then, and could no longer take it down.
        numbers = getattr(self._service, "_platform_to_interface_notification_identifier", {})
        self._numbers[notice.id] = next((n for n, id in numbers.items() if id == notice.id), None)

    async def withdraw(self, *ids: str, pressed: bool = False) -> None:
        numbers = {id: self._numbers.pop(id, None) for id in ids}
        with suppress(TimeoutError):
            async with asyncio.timeout(TIMEOUT):
                for id, number in numbers.items():
                    with suppress(Exception):  # it, or the whole service, is gone already
                        if id in await self._service.get_current_notifications():
                            await self._service.clear(id)
                        elif number is not None and pressed:
                            await self._service.interface.call_close_notification(number)

    async def close(self) -> None:
        """Withdraws what it sent, since nothing would hear the buttons."""
        await self.withdraw(*self._numbers)
        if self._run_loop:
            self._run_loop.cancel()
        if bus := getattr(self._service, "bus", None):
            bus.disconnect()
            with suppress(Exception):  # it raises whatever ended the connection
                await bus.wait_for_disconnect()


def _service_class() -> Any:
    from desktop_notifier.backends.dummy import DummyNotificationCenter
    from desktop_notifier.main import get_backend_class

    # It logs each failure with a traceback; here they become one line for the person.
    logging.getLogger("desktop_notifier").setLevel(logging.ERROR)
    found = get_backend_class()
    return _applescript() if found is DummyNotificationCenter and is_macos() else found


def _applescript() -> Any:
    from unstick._notify.applescript import AppleScriptNotifications

    return AppleScriptNotifications


async def notification_problem() -> str | None:
    """Why desktop notifications cannot be shown here, with the fix; None if they can."""
    if is_macos():  # a second connection would erase the buttons of the running Unstick's
        return None
    desktop = Desktop()
    try:
        await desktop.open()
    except DesktopError as error:
        return str(error)
    finally:
        await desktop.close()
    return None
