"""asyncio on Qt's event loop."""

from asyncio import Handle
from collections.abc import Callable
from contextvars import Context
from functools import partial

import qasync
from PySide6.QtCore import QCoreApplication

_DAY = 86_400


class EventLoop(qasync.QEventLoop):  # type: ignore[misc]
    """qasync's loop, mended where 0.28 is wrong. These names are private, so qasync is capped."""

    def __init__(self, app: QCoreApplication) -> None:
        super().__init__(app)
        # qasync's timers have no parent and outlive `close`. Python may then collect them on a
        # worker thread, which cannot stop them, and the process crashes when one fires.
        self._timer.setParent(app)

    def _add_callback(self, handle: Handle, delay: float = 0) -> Handle:
        """qasync's delays end up to 5% early, and one of 25 days raises `OverflowError`."""
        if delay <= 0:
            super()._add_callback(handle)
        elif not handle.cancelled():
            due = self.time() + delay
            look = Handle(lambda: self._add_callback(handle, due - self.time()), (), self)
            super()._add_callback(look, min(delay, _DAY) + 0.001)
        return handle

    # qasync refuses the `context` that Python 3.15 passes to these two, so no socket would work.

    def _add_reader(
        self,
        fd: int,
        callback: Callable[..., object],
        *args: object,
        context: Context | None = None,
    ) -> None:
        super()._add_reader(fd, _within(context, callback), *args)

    def _add_writer(
        self,
        fd: int,
        callback: Callable[..., object],
        *args: object,
        context: Context | None = None,
    ) -> None:
        super()._add_writer(fd, _within(context, callback), *args)


def _within(context: Context | None, callback: Callable[..., object]) -> Callable[..., object]:
    return callback if context is None else partial(context.run, callback)
