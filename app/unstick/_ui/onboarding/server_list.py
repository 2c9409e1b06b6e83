"""The servers that have an address, where one is added, removed or given its password."""

from collections.abc import Awaitable, Callable
from pathlib import Path

from PySide6.QtCore import QTimer
from PySide6.QtGui import QHideEvent, QShowEvent
from PySide6.QtWidgets import QHBoxLayout, QPushButton, QVBoxLayout, QWidget

from unstick._core.api.backend import Backend, BackendError
from unstick._core.api.rows import ServerRow
from unstick._core.text import one_line, visible
from unstick._ui.refresher import Refresher
from unstick._ui.settings.servers import add_server, ask_password, remove_server
from unstick._ui.tasks import Tasks
from unstick._ui.widgets.plain_text import label
from unstick._ui.widgets.table import Column, Line, Table

_COLUMNS = (Column("Address", 0), Column("Agent", 22), Column("From", 14), Column("Health", 13))
_ORIGINS = {"flag": "--server", "config": "the config file", "found": "discovery"}


class ServerList(QWidget):
    def __init__(self, backend: Backend, config_path: Path) -> None:
        super().__init__()
        self._backend = backend
        self._servers: dict[int | str, ServerRow] = {}
        self._demo = True  # until known otherwise
        self._tasks = Tasks(self)
        self._refresher = Refresher(self, self._load)
        self._timer = QTimer(self, interval=1000)
        self._timer.timeout.connect(self._refresher.request)
        self.table = Table("Servers", _COLUMNS)
        self.table.selectionModel().currentChanged.connect(self._follow_selection)
        self._problem = label(role="warning", wrap=True, selectable=True)

        column = QVBoxLayout(self)
        column.setContentsMargins(0, 8, 0, 8)
        top = QHBoxLayout()
        top.setSpacing(4)
        top.addWidget(label("Servers", "heading"), 1)
        column.addLayout(top)

        def button(caption: str, act: Callable[[str], Awaitable[object]]) -> QPushButton:
            made = QPushButton(caption, autoDefault=False)
            made.clicked.connect(lambda: self._tasks.start(self._run(act)))
            top.addWidget(made)
            return made

        self._add = button("Add a server…", lambda _: add_server(backend, config_path, self))
        self._password = button(
            "Password…", lambda url: ask_password(backend, url, config_path, self)
        )
        self._remove = button("Remove…", lambda url: remove_server(backend, url, config_path, self))
        note = (
            "Agents on this machine are found by themselves. Add a server that runs elsewhere, "
            "over HTTPS or an SSH tunnel."
        )
        for part in (label(note, "muted", wrap=True), self.table, self._problem):
            column.addWidget(part)
        self._follow_selection()

    def showEvent(self, event: QShowEvent) -> None:
        self._refresher.request()
        self._timer.start()

    def hideEvent(self, event: QHideEvent) -> None:
        self._timer.stop()

    def _selected(self) -> ServerRow | None:
        line = self.table.current_line()
        return self._servers.get(line.key) if line else None

    async def _run(self, act: Callable[[str], Awaitable[object]]) -> None:
        server = self._selected()
        await act(server["url"] if server else "")
        self._refresher.request()

    async def _load(self) -> None:
        try:
            snapshot = await self._backend.snapshot()
        except BackendError as error:
            self.table.show_lines([], f"The servers could not be listed: {error}")
        else:
            self._demo = snapshot["supervisor"]["demo"]
            self._servers = {
                server["id"]: server
                for server in snapshot["servers"]
                if server["origin"] != "found" or server["url"].startswith("http")
            }
            self.table.show_lines(list(map(_line, self._servers.values())), "None has an address.")
        lines = max(1, min(len(self._servers), 8)) + 2
        self.table.setFixedHeight((self.fontMetrics().height() + 7) * lines)
        self._follow_selection()

    def _follow_selection(self) -> None:
        server = self._selected()
        self._add.setEnabled(not self._demo)
        self._password.setEnabled(server is not None and server["url"].startswith("http"))
        self._remove.setEnabled(server is not None and server["origin"] == "config")
        self._problem.setText(visible(server["problem"]) if server else "")
        self._problem.setVisible(bool(self._problem.text()))


def _line(server: ServerRow) -> Line:
    agent = one_line(f"{server['label']} {server['version']}")
    cells = (one_line(server["url"]), agent, _ORIGINS[server["origin"]], server["health"])
    alarm = None if server["health"] == "connected" else 3
    return Line(server["id"], cells, f"{server['url']}\n{server['problem']}".strip(), alarm)
