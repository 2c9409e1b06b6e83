"""The other machines, where one is added or removed."""

from collections.abc import Awaitable, Callable

from PySide6.QtWidgets import QComboBox, QHBoxLayout, QPushButton, QVBoxLayout, QWidget

from unstick._core.api.requests import ReloadConfig
from unstick._core.api.rows import CONNECTING, HostRow, SupervisorRow
from unstick._core.model.config import Host
from unstick._core.text import one_line, visible
from unstick._hosts import ssh
from unstick._hosts.channel import HostError, try_host
from unstick._store import config_edit
from unstick._store.config_file import ConfigError
from unstick._store.values import parse_host
from unstick._ui.context import Context
from unstick._ui.tasks import Tasks
from unstick._ui.widgets.confirm_dialog import Prompt
from unstick._ui.widgets.plain_text import label
from unstick._ui.widgets.table import Column, Line, Table

_COLUMNS = (Column("Machine", 0), Column("Unstick", 14), Column("Health", 13))
_NOTE = "List the agents of another machine here too. It needs Unstick, and SSH access by a key."


class HostList(QWidget):
    def __init__(self, context: Context) -> None:
        super().__init__()
        self._context, self._tasks = context, Tasks(self)
        self._hosts: list[HostRow] = []
        self.table = Table("Other machines", _COLUMNS)
        self.table.selectionModel().currentChanged.connect(self._follow_selection)
        self._problems = label(role="warning", wrap=True, selectable=True)
        column, top = QVBoxLayout(self), QHBoxLayout()
        column.setContentsMargins(0, 8, 0, 8)
        top.setSpacing(4)
        top.addWidget(label("Other machines", "heading"), 1)
        column.addLayout(top)

        def button(caption: str, act: Callable[[], Awaitable[None]]) -> QPushButton:
            made = QPushButton(caption, autoDefault=False)
            made.clicked.connect(lambda: self._tasks.start(self._run(act)))
            top.addWidget(made)
            return made

        self._add = button("Add a machine…", self._add_one)
        self._remove = button("Remove it…", self._remove_one)
        for part in (label(_NOTE, "muted", wrap=True), self.table, self._problems):
            column.addWidget(part)
        self._show([])

    def follow(self, supervisor: SupervisorRow) -> None:
        self._add.setEnabled(not supervisor["demo"])
        if supervisor["hosts"] != self._hosts:
            self._show(supervisor["hosts"])

    def _show(self, hosts: list[HostRow]) -> None:
        self._hosts = hosts
        self.table.show_lines(list(map(_line, hosts)), "")
        self.table.setVisible(bool(hosts))
        self.table.setFixedHeight((self.fontMetrics().height() + 7) * (min(len(hosts), 8) + 2))
        lost = [host for host in hosts if host["problem"] not in ("", CONNECTING)]
        self._problems.setText("\n".join(visible(f"{h['name']}: {h['problem']}") for h in lost))
        self._problems.setVisible(bool(lost))
        self._follow_selection()

    def _follow_selection(self) -> None:
        self._remove.setEnabled(self.table.current_line() is not None)

    async def _run(self, act: Callable[[], Awaitable[None]]) -> None:
        await act()
        await self._context.submit(ReloadConfig(), "Apply the change")

    async def _add_one(self) -> None:
        await _AddHost(self, self._context, {host["name"] for host in self._hosts}).confirmed()

    async def _remove_one(self) -> None:
        if not (line := self.table.current_line()):
            return
        prompt = Prompt(self, f"Remove {line.key}?", "Remove", dangerous=True)
        prompt.say("Its agents and its own Unstick go on. They are only no longer listed here.")

        def remove() -> None:
            try:
                config_edit.remove_host(self._context.config_path, str(line.key))
            except ConfigError as error:
                raise ValueError(str(error)) from error

        prompt.check = remove
        await prompt.confirmed()


class _AddHost(Prompt):
    """Only a host that has answered is saved."""

    def __init__(self, parent: QWidget, context: Context, known: set[str]) -> None:
        super().__init__(parent, "Add a machine", "Connect and add", dismiss="Cancel")
        self._path, self._tasks = context.config_path, Tasks(self)
        self._outcome: Host | HostError | None = None
        self.name = self.add(QComboBox(editable=True))
        self.name.setAccessibleName("Its name for ssh")
        self.name.addItems([name for name in ssh.configured_names() if name not in known])
        if edit := self.name.lineEdit():
            edit.setPlaceholderText("Its name for ssh, like box or me@box")
        self.command = self.field("Command, if not: ssh NAME unstick relay")
        self._trying = self.say("", "muted")
        self.name.setFocus()
        self.check = self._save
        self.finished.connect(lambda: self._tasks.cancel())

    def _host(self) -> Host:
        return parse_host(self.name.currentText(), self.command.text())

    def press_go(self) -> None:
        try:
            host = self._host()
        except ValueError:
            super().press_go()  # which shows the mistake
        else:
            self._tasks.start(self._try(host))

    async def _try(self, host: Host) -> None:
        self._set_busy(f"Connecting to {host.name}…")
        try:
            await try_host(host)
            self._outcome = host
        except HostError as error:
            self._outcome = error
        self._set_busy("")
        super().press_go()

    def _set_busy(self, words: str) -> None:
        self._trying.setText(words)
        for part in (self.name, self.command, self.go):
            if part:
                part.setEnabled(not words)

    def _save(self) -> None:
        host = self._host()
        if self._outcome != host:
            raise ValueError(f"{host.name}: {self._outcome}")
        try:
            config_edit.add_host(self._path, host)
        except ConfigError as error:
            raise ValueError(str(error)) from error


def _line(host: HostRow) -> Line:
    health = "connected" if host["connected"] else "lost"
    health = CONNECTING if host["problem"] == CONNECTING else health
    cells = (host["name"], one_line(host["version"]), health)
    return Line(host["name"], cells, host["problem"], None if host["connected"] else 2)
