"""The detail pane. Only the tab in view is kept current, and nothing is while it is hidden."""

from collections.abc import Mapping, Sequence

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import (
    QHBoxLayout,
    QPushButton,
    QSplitter,
    QStackedWidget,
    QTabBar,
    QVBoxLayout,
    QWidget,
)

from unstick._core.api.backend import Backend, BackendError
from unstick._core.api.figures import cost_of, dollars
from unstick._core.api.rows import Detail, ProcessRow, SessionRow
from unstick._core.text import one_line
from unstick._ui import actions, wording
from unstick._ui.detail.changes import ChangesView
from unstick._ui.detail.conversation import ConversationView
from unstick._ui.detail.find_bar import FindBar
from unstick._ui.detail.output import Output
from unstick._ui.detail.timeline import Timeline
from unstick._ui.history import entries
from unstick._ui.refresher import Refresher
from unstick._ui.widgets.plain_text import ElidedLabel, label
from unstick._ui.widgets.table import Column, Line, Table
from unstick._ui.widgets.theme import styled

MAX_HISTORY = 200

_ROOMY = 950  # narrower than this, the heading leaves out the model
_CRAMPED = 600  # narrower than this, it leaves out the usage
_NO_SESSION = "Select a session to read its conversation and see its changes."
_PROCESS_COLUMNS = (
    Column("Process", 0),
    Column("PID", 9, numeric=True),
    Column("CPU", 7, numeric=True),
    Column("Memory", 10, numeric=True),
)


class DetailPane(QWidget):
    invoked = Signal(object)  # an UiAction

    def __init__(
        self, backend: Backend, sessions: Mapping[str, SessionRow], foot: QWidget | None = None
    ) -> None:
        """`sessions` holds the rows that are listed at any moment."""
        super().__init__()
        self._backend = backend
        self._session: str | None = None
        self._refresher = Refresher(self, self._load)
        self.setAccessibleName("Session detail")

        self.conversation = ConversationView(backend, sessions)
        self.changes = ChangesView(backend)
        self.changes.counted.connect(self._count_changes)
        self.timeline = Timeline()
        self.output = Output()
        self.processes = Table("Processes", _PROCESS_COLUMNS)
        self.processes.setProperty("edgeless", True)
        self.running = QSplitter(Qt.Orientation.Vertical, childrenCollapsible=False, handleWidth=1)
        self.running.addWidget(self.output)
        self.running.addWidget(self.processes)
        self.running.setSizes([2000, 1000])
        self.history = Table("History of this session", entries.columns(with_session=False))
        self.history.setProperty("edgeless", True)
        self.tabs = QTabBar()
        self.tabs.setAccessibleName("Detail views")
        self.tabs.setUsesScrollButtons(False)
        self.tabs.setElideMode(Qt.TextElideMode.ElideRight)
        self._pages = QStackedWidget()
        for name, page in (
            ("Conversation", self.conversation),
            ("Changes", self.changes),
            ("Timeline", self.timeline),
            ("Output", self.running),
            ("History", self.history),
        ):
            self.tabs.addTab(name)
            self._pages.addWidget(page)
        self.tabs.currentChanged.connect(self._pages.setCurrentIndex)
        self.tabs.currentChanged.connect(self.refresh)
        self.setFocusProxy(self.tabs)

        self._title = ElidedLabel(role="title")
        self._where = ElidedLabel(role="muted")
        self._usage = ElidedLabel(role="muted")
        self._message = label(_NO_SESSION, "muted", wrap=True)
        self._message.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._content = QWidget()
        self._content.hide()
        self._buttons = {
            action: styled(QPushButton(action.button), "link")
            for action in (actions.FIND, actions.SOURCE, actions.FILL)
        }

        heading, tabs = QHBoxLayout(), QHBoxLayout()
        heading.setContentsMargins(12, 4, 6, 0)
        heading.setSpacing(4)
        heading.addWidget(self._title)
        heading.addSpacing(6)
        heading.addWidget(self._where, 1)
        for action, button in self._buttons.items():
            button.clicked.connect(lambda _=False, action=action: self.invoked.emit(action))
            button.setToolTip(action.hint)
            heading.addWidget(button)
        tabs.setContentsMargins(0, 0, 12, 0)
        tabs.addWidget(self.tabs)
        tabs.addStretch()
        tabs.addWidget(self._usage)
        content, whole = QVBoxLayout(self._content), QVBoxLayout(self)
        for layout in (content, whole):
            layout.setContentsMargins(0, 0, 0, 0)
            layout.setSpacing(0)
        content.addLayout(heading)
        content.addLayout(tabs)
        content.addWidget(self._pages, 1)
        whole.addWidget(self._message, 1)
        whole.addWidget(self._content, 1)
        if foot:
            foot.setContentsMargins(8, 6, 8, 6)
            whole.addWidget(foot)

    def show_session(self, session: str | None) -> None:
        if session == self._session:
            return
        self._session = session
        self.conversation.show_session(session)
        self.changes.forget()
        self.timeline.show_detail(None)
        self.output.forget()
        for table in (self.processes, self.history):
            table.show_lines([], "")
        if session is None:
            self._say(_NO_SESSION)
        self.refresh()

    def turn_to(self, page: QWidget) -> None:
        self.tabs.setCurrentIndex(self._pages.indexOf(page))

    @property
    def finder(self) -> FindBar:
        reviewing = self._pages.currentWidget() is self.changes
        return self.changes.finder if reviewing else self.conversation.finder

    def begin_finding(self) -> None:
        self.turn_to(self.finder.parentWidget() or self.conversation)
        self.finder.begin()

    def toggle_source(self) -> None:
        self.turn_to(self.conversation)
        self.conversation.toggle_source()
        source = self.conversation.shows_source
        self._buttons[actions.SOURCE].setText("Formatted" if source else actions.SOURCE.button)

    def show_filling(self, filling: bool) -> None:
        self._buttons[actions.FILL].setText("Back to the list" if filling else actions.FILL.button)
        if filling and (page := self._pages.currentWidget()):
            page.setFocus()

    def refresh(self) -> None:
        if self._session is not None and self.isVisible():
            self._refresher.request()

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self.refresh()

    async def _load(self) -> None:
        session = self._session
        if session is None:
            return
        try:
            detail = await self._backend.detail(session)
        except BackendError as error:
            if session == self._session:
                self._say(f"This session could not be read: {error}")
            return
        if session != self._session:
            return
        if detail is None:
            self._say("This session is no longer listed.")
            return
        row = detail["session"]
        self._say("")
        self._title.setText(one_line(row["title"]))
        self._where.setText(wording.origin(row))
        self._usage.setVisible(self.width() >= _CRAMPED)
        self._usage.setText(_usage(detail, roomy=self.width() >= _ROOMY))
        self.changes.refresh(row)
        page = self._pages.currentWidget()
        if page is self.conversation:
            self.conversation.refresh(row)
        elif page is self.timeline:
            self.timeline.show_detail(detail)
        elif page is self.running:
            self.output.show_output(detail["output"])
            self.processes.show_lines(_process_lines(detail["processes"]), "")
            self.processes.setVisible(bool(detail["processes"]))
        elif page is self.history:
            await self._load_history(session)

    async def _load_history(self, session: str) -> None:
        try:
            found = await self._backend.history(session=session, limit=MAX_HISTORY)
            nothing = "Nothing has been decided for this session."
        except BackendError as error:
            found, nothing = [], f"The history could not be read: {error}"
        if session == self._session:
            self.history.show_lines(entries.lines(found, with_session=False), nothing)

    def _count_changes(self, files: int) -> None:
        place = self._pages.indexOf(self.changes)
        self.tabs.setTabText(place, f"Changes {files:,}" if files else "Changes")

    def _say(self, message: str) -> None:
        self._message.setText(message)
        self._message.setVisible(bool(message))
        self._content.setVisible(not message)


def _usage(detail: Detail, *, roomy: bool) -> str:
    session = detail["session"]
    tokens, cost = session["tokens"], cost_of(session)
    parts = [
        one_line(session["model"], 60) if roomy or not tokens else "",
        f"{tokens:,} tokens" if tokens else "",
        cost,
    ]
    usage = " · ".join(filter(None, parts))
    if tokens <= detail["own_tokens"]:
        return usage
    own = f"{detail['own_tokens']:,} tokens"
    if cost and detail["own_cost"]:
        own = dollars(detail["own_cost"], estimated=session["cost_estimated"])
    return f"{usage} with subagents" + (f" ({own} its own)" if roomy else "")


def _process_lines(processes: Sequence[ProcessRow]) -> list[Line]:
    """Each process under its parent."""
    pids = {process["pid"] for process in processes}
    children: dict[int | None, list[ProcessRow]] = {}
    for process in processes:
        parent = process["parent"] if process["parent"] in pids else None
        children.setdefault(parent, []).append(process)
    lines = []
    stack = [(0, process) for process in reversed(children.pop(None, []))]
    while stack:
        depth, process = stack.pop()
        indent = "    " * (depth - 1) + "└ " if depth else ""
        cells = (
            indent + one_line(process["command"], 400),
            str(process["pid"]),
            f"{process['cpu_percent']:.0f}%",
            f"{process['memory'] / 2**20:,.0f} MB",
        )
        lines.append(Line(process["pid"], cells, process["command"]))
        stack += [(depth + 1, child) for child in reversed(children.pop(process["pid"], []))]
    return lines
