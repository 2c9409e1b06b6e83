"""Coroutines that belong to a widget, and dialogs that can be awaited."""

import asyncio
import logging
from collections.abc import Coroutine
from typing import Any

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QDialog

log = logging.getLogger(__name__)


class Tasks:
    """Starts coroutines from slots. They end with `owner`; an error in one is logged."""

    def __init__(self, owner: QObject) -> None:
        self._running: set[asyncio.Task[Any]] = set()
        owner.destroyed.connect(lambda: self.cancel())

    def start(self, work: Coroutine[Any, Any, Any]) -> asyncio.Task[Any]:
        task = asyncio.get_event_loop().create_task(work)
        self._running.add(task)
        task.add_done_callback(self._done)
        return task

    def cancel(self) -> None:
        for task in self._running:
            task.cancel()

    async def close(self) -> None:
        self.cancel()
        await asyncio.gather(*self._running, return_exceptions=True)

    def _done(self, task: asyncio.Task[Any]) -> None:
        self._running.discard(task)
        if not task.cancelled() and (error := task.exception()):
            # The window shows what reaches this logger.
            log.error("%s: %s", type(error).__name__, error, exc_info=error)


async def finished(dialog: QDialog) -> bool:
    """Open a dialog, modal to its window, and say whether it was accepted.

    The dialog lives on, so that the caller can read its fields; call `deleteLater` after that.
    """
    closed: asyncio.Future[int] = asyncio.get_running_loop().create_future()

    def resolve(code: int) -> None:
        if not closed.done():
            closed.set_result(code)

    dialog.finished.connect(resolve)
    dialog.open()
    return await closed == QDialog.DialogCode.Accepted
