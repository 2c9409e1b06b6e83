"""asyncio on Qt's event loop."""

import heapq
import math
from asyncio import Handle
from collections import deque
from collections.abc import Callable
from contextvars import Context
from functools import partial, partialmethod
from itertools import count
from socket import socket

import qasync
from PySide6.QtCore import QCoreApplication, QSocketNotifier, Qt, QTimer

_LONGEST_MS = 86_400_000  # Qt counts them in 32 bits
_SLICE = 0.002  # seconds of callbacks, before sockets and the window get their turn

_Watch = tuple[QSocketNotifier.Type, int]  # reading or writing, and a descriptor


class EventLoop(qasync.QEventLoop):  # type: ignore[misc]
    """qasync's loop, with one Qt timer for all callbacks and one notifier for each descriptor.

    qasync gives each callback a Qt timer and a turn of Qt's loop, and makes a new notifier whenever
    a socket is watched again. Those cost more than most callbacks do. It also leaves a cancelled
    timer until it is due, and Qt walks through them all on each turn.
    """

    def __init__(self, app: QCoreApplication) -> None:
        self._due: deque[Handle] = deque()
        self._delayed: list[tuple[float, int, Handle]] = []  # a heap
        self._numbers = count()
        self._working = False
        self._watching: dict[_Watch, Handle] = {}
        self._notifiers: dict[_Watch, QSocketNotifier] = {}
        self._alarm = QTimer(app, singleShot=True, timerType=Qt.TimerType.PreciseTimer)
        self._alarm.timeout.connect(self._run_due)
        super().__init__(app)  # last, since it watches a socket

    def close(self) -> None:
        if not self.is_closed():
            super().close()
            for notifier in self._notifiers.values():
                notifier.setEnabled(False)
            self._alarm.stop()
            self._alarm.deleteLater()  # and with it the notifiers
            for kept in (self._due, self._delayed, self._watching, self._notifiers):
                kept.clear()

    def call_soon(
        self, callback: Callable[..., object], *args: object, context: Context | None = None
    ) -> Handle:
        return self._add_callback(Handle(callback, args, self, context))

    def _add_callback(self, handle: Handle, delay: float = 0) -> Handle:
        if delay <= 0:
            self._due.append(handle)
            first = len(self._due) == 1
        else:
            heapq.heappush(self._delayed, (self.time() + delay, next(self._numbers), handle))
            first = not self._due and self._delayed[0][2] is handle
        if first and not self._working and not self.is_closed():
            self._set_alarm()
        return handle

    def _run_due(self) -> None:
        if self._working:  # a callback is running a nested Qt loop
            return
        now = self.time()
        while self._delayed and self._delayed[0][0] <= now:
            self._due.append(heapq.heappop(self._delayed)[2])
        self._working = True
        try:
            while self._due:
                if not (handle := self._due.popleft()).cancelled():
                    handle._run()
                if self.time() > now + _SLICE:
                    break
        finally:
            self._working = False
            self._set_alarm()

    def _set_alarm(self) -> None:
        while self._delayed and self._delayed[0][2].cancelled():
            heapq.heappop(self._delayed)
        if self._due:
            self._alarm.start(0)
        elif self._delayed:
            left = 1000 * (self._delayed[0][0] - self.time())
            self._alarm.start(math.ceil(min(max(0, left), _LONGEST_MS)))

    def _watch(
        self,
        kind: QSocketNotifier.Type,
        file: int | socket,
        callback: Callable[..., object],
        *args: object,
        context: Context | None = None,  # Python 3.15 passes one
    ) -> Handle:
        self._check_closed()
        watch = kind, _descriptor(file)
        if earlier := self._watching.get(watch):
            earlier.cancel()
        handle = self._watching[watch] = Handle(callback, args, self, context)
        if watch not in self._notifiers:
            notifier = self._notifiers[watch] = QSocketNotifier(watch[1], kind, self._alarm)
            notifier.activated.connect(partial(self._socket_ready, watch))
        self._notifiers[watch].setEnabled(True)
        return handle

    def _unwatch(self, kind: QSocketNotifier.Type, file: int | socket) -> bool:
        watch = kind, _descriptor(file)
        if handle := self._watching.pop(watch, None):
            handle.cancel()
            self._notifiers[watch].setEnabled(False)
        return handle is not None

    def _socket_ready(self, watch: _Watch, *_: object) -> None:
        if (handle := self._watching.get(watch)) and handle not in self._due:
            self._due.append(handle)
        self._run_due()

    _add_reader = partialmethod(_watch, QSocketNotifier.Type.Read)
    _add_writer = partialmethod(_watch, QSocketNotifier.Type.Write)
    _remove_reader = partialmethod(_unwatch, QSocketNotifier.Type.Read)
    _remove_writer = partialmethod(_unwatch, QSocketNotifier.Type.Write)


def _descriptor(file: int | socket) -> int:
    return file if isinstance(file, int) else file.fileno()
