"""Keep a view current without piling requests on a slow backend."""

from collections.abc import Awaitable, Callable

from PySide6.QtCore import QObject

from unstick._ui.tasks import Tasks


class Refresher:
    """Runs one `load` at a time. Requests made meanwhile become a single further one."""

    def __init__(self, owner: QObject, load: Callable[[], Awaitable[None]]) -> None:
        self._tasks = Tasks(owner)
        self._load = load
        self._wanted = False
        self._loading = False

    def request(self) -> None:
        self._wanted = True
        if not self._loading:
            self._loading = True
            self._tasks.start(self._run())

    async def _run(self) -> None:
        try:
            while self._wanted:
                self._wanted = False
                await self._load()
        finally:
            self._loading = False
