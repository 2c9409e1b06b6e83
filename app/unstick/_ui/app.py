"""Start Qt and its event loop, show the window, and end cleanly."""

import asyncio
import logging
import sys
from collections.abc import AsyncIterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, suppress

from PySide6.QtCore import QEvent
from PySide6.QtWidgets import QApplication

from unstick import __version__
from unstick._install.installer import Installer
from unstick._platform.lifetime import on_quit
from unstick._platform.system import is_macos
from unstick._store.paths import Paths
from unstick._ui import actions
from unstick._ui.dock import DockClicks
from unstick._ui.event_loop import EventLoop
from unstick._ui.frame.notices import Notice, Notices
from unstick._ui.frame.quitting import what_would_lapse
from unstick._ui.reconnecting_backend import OpenBackend, ReconnectingBackend
from unstick._ui.widgets import theme
from unstick._ui.window import Window

log = logging.getLogger(__name__)

PAINTED_WITHIN = 1.0  # a window that opens minimised or on another desktop is never painted


class _Application(QApplication):
    window: Window | None = None

    def event(self, event: QEvent) -> bool:
        """The desktop's own Quit, as in macOS's Dock, asks as ours does. A logout is not held."""
        asked = event.type() == QEvent.Type.Quit and not self.isSavingSession()
        if asked and self.window and what_would_lapse(self.window.view_model):
            self.window.perform(actions.QUIT)
            event.ignore()
            return True
        return super().event(event)


def run_window(
    open_backend: OpenBackend,
    paths: Paths,
    installers: Mapping[str, Installer],
    *,
    hidden: bool = False,
) -> None:
    app = _Application(["unstick"])
    app.setApplicationVersion(__version__)
    app.setDesktopFileName("unstick")
    app.setQuitOnLastWindowClosed(False)
    theme.follow_system(app)
    sys.excepthook = lambda kind, error, _: log.error(
        "%s: %s", kind.__name__, error, exc_info=error
    )

    async def main() -> None:
        try:
            async with opened_window(open_backend, paths, installers, hidden=hidden) as window:
                window.quit_requested.connect(task.cancel)
                app.window = window
                await asyncio.Event().wait()
        finally:
            loop.stop()

    with EventLoop(app) as loop:
        asyncio.set_event_loop(loop)
        loop.set_default_executor(ThreadPoolExecutor(10))  # qasync's own starts all ten at once
        task = loop.create_task(main())
        on_quit(loop, loop.stop)
        loop.run_forever()
        # The desktop can stop the loop too, at logout. The clean-up still needs it.
        if not task.done() and not task.cancelling():
            task.cancel()
        while not task.done():
            loop.run_forever()
        if not task.cancelled():
            task.result()


@asynccontextmanager
async def opened_window(
    open_backend: OpenBackend,
    paths: Paths,
    installers: Mapping[str, Installer],
    *,
    hidden: bool = False,
) -> AsyncIterator[Window]:
    backend = ReconnectingBackend(open_backend)
    window = Window(backend, paths, installers)
    if is_macos() and isinstance(app := QApplication.instance(), QApplication):
        DockClicks(app, lambda: window.go_to(""), window)
    errors = _ErrorsAsNotices(window.context.notices)
    logging.getLogger(__package__).addHandler(errors)
    try:
        if not (hidden and window.tray.isSystemTrayAvailable()):
            window.show()
            with suppress(TimeoutError):  # loading the supervisor would hold up the first paint
                await asyncio.wait_for(window.painted.wait(), PAINTED_WITHIN)
        window.context.tasks.start(backend.follow(window.updated, window.broken))
        yield window
    finally:
        window.closing = True
        window.remember_layout()
        await window.context.tasks.close()
        logging.getLogger(__package__).removeHandler(errors)
        window.tray.hide()
        window.hide()
        window.deleteLater()


class _ErrorsAsNotices(logging.Handler):
    def __init__(self, notices: Notices) -> None:
        super().__init__(logging.ERROR)
        self._notices = notices

    def emit(self, record: logging.LogRecord) -> None:
        text = f"An error in the window was logged: {record.getMessage()}"
        self._notices.post(Notice("internal error", text, "error"))
