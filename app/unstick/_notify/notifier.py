"""Follow a backend, send what the plan calls for, and carry out the buttons that are pressed."""

import asyncio
import subprocess
import threading
import time
import uuid
from collections.abc import Callable
from contextlib import aclosing, suppress
from dataclasses import replace

from unstick._core.api.backend import Backend, BackendError
from unstick._core.api.board import Alert, Board, Key
from unstick._core.api.requests import Request, Result, Show
from unstick._core.model.config import Config, Notify
from unstick._core.secrets import mask
from unstick._core.text import one_line
from unstick._install.installer import own_command
from unstick._notify.apprise_sender import AppriseSender
from unstick._notify.desktop import Desktop, DesktopError
from unstick._notify.schedule import AlertButton, Announcement, DesktopPlan, still_offered
from unstick._platform.lifetime import start_detached

PACE = 0.5  # the backend merges the updates that come meanwhile
RECONNECT_AFTER = 15.0
WINDOW_OPENS_WITHIN = 20.0


async def run_notifier(
    backend: Backend, config: Callable[[], Config], report: Callable[[str], None]
) -> None:
    """Runs until cancelled. `report` hears of each change to the standing problem ("": none)."""
    board, reported, stepped_at = Board(since=time.time()), "", 0.0
    clock = asyncio.get_running_loop().time
    async with asyncio.TaskGroup() as tasks, aclosing(backend.subscribe()) as updates:
        urls, at_desk = AppriseSender(tasks), _AtDesk(backend, tasks)
        try:
            async for update in updates:
                board.merge(update)
                now, notify = time.time(), config().notify
                alerts = board.alerts(now)
                quiet = now < (update["supervisor"]["snoozed_until"] or 0)
                focused = update["supervisor"]["window_focused"]
                problems = (
                    urls.step(board.left_to_us(alerts, "urls"), notify, now, quiet=quiet),
                    await at_desk.step(alerts, notify, now, quiet=quiet, focused=focused),
                )
                if (problem := " ".join(filter(None, problems))) != reported:
                    report(reported := problem)
                calm, stepped_at = clock() - stepped_at >= 1.5 * PACE, clock()
                if not calm:  # or the timer would be a needless wake-up
                    await asyncio.sleep(PACE)
        finally:
            await at_desk.disconnect()


class _AtDesk:
    def __init__(self, backend: Backend, tasks: asyncio.TaskGroup) -> None:
        self._backend, self._tasks = backend, tasks
        self._loop = asyncio.get_running_loop()
        self._plan = DesktopPlan()
        self._alerts: dict[Key, Alert] = {}
        self._desktop: Desktop | None = None
        self._problem = ""
        self._connect_at = 0.0
        self._opening_window = asyncio.Lock()

    async def step(
        self, alerts: dict[Key, Alert], notify: Notify, now: float, *, quiet: bool, focused: bool
    ) -> str:
        """Returns the standing problem, if there is one."""
        self._alerts = alerts
        if not notify.desktop:
            await self.disconnect()
            self._problem, self._connect_at = "", 0.0
            return ""
        try:
            if self._desktop is None and time.monotonic() >= self._connect_at:
                self._desktop = Desktop()
                await self._desktop.open()
                self._problem = ""
            quiet = quiet or self._desktop is None
            notices, over = self._plan.step(
                alerts, now, quiet=quiet, finished=notify.finished, focused=focused
            )
            if self._desktop:
                await self._desktop.withdraw(*over)
                for notice in notices:
                    await self._desktop.send(notice, self._pressed)
        except DesktopError as error:
            await self.disconnect()
            self._problem, self._connect_at = str(error), time.monotonic() + RECONNECT_AFTER
        return self._problem

    async def disconnect(self) -> None:
        """What still stands is told again once there is a service to show it."""
        desktop, self._desktop = self._desktop, None
        if desktop:
            self._plan = DesktopPlan()
            await desktop.close()

    def _pressed(self, notice: Announcement, action: AlertButton) -> None:
        # macOS calls back on a thread of its own.
        self._loop.call_soon_threadsafe(self._start, notice, action)

    def _start(self, notice: Announcement, action: AlertButton) -> None:
        if not still_offered(notice, action, self._alerts):
            action = notice.actions[-1]
        if self._desktop:
            self._tasks.create_task(self._carry_out(notice, action))

    async def _carry_out(self, notice: Announcement, action: AlertButton) -> None:
        if self._desktop:
            await self._desktop.withdraw(notice.id, pressed=True)
        results = await asyncio.gather(*map(self._submit, action.requests))
        failed = next((result for result in results if not result.done), None)
        if failed and self._desktop:
            title = f"“{action.label}” did not work"
            word = Announcement(
                uuid.uuid4().hex, title, one_line(mask(failed.message)), notice.actions[-1:]
            )
            with suppress(DesktopError):  # the next notice finds that out, and reports it
                await self._desktop.send(word, self._pressed)

    async def _submit(self, request: Request) -> Result:
        try:
            if isinstance(request, Show):
                token = self._desktop.take_token() if self._desktop else ""
                return await self._show(replace(request, token=token))
            return await self._backend.submit(request, "notification")
        except (BackendError, OSError) as error:
            return Result(False, str(error))

    async def _show(self, request: Show) -> Result:
        async with self._opening_window:
            if (result := await self._backend.submit(request, "notification")).done:
                return result
            window = _open_window()
            give_up = time.monotonic() + WINDOW_OPENS_WITHIN
            while window.returncode is None and time.monotonic() < give_up:
                await asyncio.sleep(PACE)
                if (result := await self._backend.submit(request, "notification")).done:
                    return result
        return Result(False, "The window did not open. Run `unstick` in a terminal to see why.")


def _open_window() -> subprocess.Popen[bytes]:
    window = start_detached(own_command())
    threading.Thread(target=window.wait, daemon=True).start()
    return window
