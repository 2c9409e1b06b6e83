"""The one page for agents, servers and plugins. It ticks each agent off as it connects."""

import asyncio
from dataclasses import replace

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtGui import QHideEvent, QShowEvent
from PySide6.QtWidgets import (
    QCheckBox,
    QFrame,
    QGridLayout,
    QHBoxLayout,
    QPushButton,
    QScrollArea,
    QVBoxLayout,
    QWidget,
)

from unstick._core.api import figures
from unstick._core.api.figures import joined
from unstick._core.api.rows import TerminalRow
from unstick._core.text import one_line, visible
from unstick._terminals.reach import locate
from unstick._ui import actions
from unstick._ui.app_actions import offer_installers
from unstick._ui.context import Context
from unstick._ui.onboarding import setups
from unstick._ui.onboarding.checklist import Agent, Checklist
from unstick._ui.onboarding.host_list import HostList
from unstick._ui.onboarding.server_list import ServerList
from unstick._ui.onboarding.setups import Setup
from unstick._ui.refresher import Refresher
from unstick._ui.view_model import Tally
from unstick._ui.widgets.plain_text import label
from unstick._ui.widgets.state_icons import Mark
from unstick._ui.widgets.theme import styled

MAX_PLACES = 6  # named for one agent; a shared server can have hundreds


class ConnectView(QWidget):
    closed = Signal()

    def __init__(self, context: Context) -> None:
        super().__init__()
        self._context = context
        self._checklist = Checklist()
        self._setups: dict[str, Setup] = {}
        self._surveyed: set[str] | None = None
        self._declined: set[str] = set()
        self._located: dict[int, TerminalRow | None] = {}
        self._shown: object = None
        self._installing = False
        self._refresher = Refresher(self, self._look)
        self._timer = QTimer(self, interval=500)
        self._timer.timeout.connect(self._refresher.request)
        self.setAccessibleName("Connect agents")

        self._heading = label("Looking for agents…", "title", wrap=True)
        self._heading.setStyleSheet(f"font-size: {self.font().pointSizeF() * 1.3:.0f}pt")
        self._connect = styled(QPushButton("Connect them all"), "primary")
        self._connect.clicked.connect(lambda: context.tasks.start(self._install()))
        self._connect.hide()
        self._close = QPushButton("Not now")
        self._close.clicked.connect(self.closed)
        self._scroll = QScrollArea(widgetResizable=True)
        self._scroll.setFrameShape(QFrame.Shape.NoFrame)
        self._scroll.setAccessibleName("Agents that were found")
        self._scroll.setWidget(whole := QWidget())
        self._cards = QWidget()
        self._parts = QVBoxLayout(whole)
        self._parts.setContentsMargins(0, 0, 0, 0)
        self._parts.addWidget(self._cards)
        other = QPushButton(actions.INSTALL.label)
        other.clicked.connect(lambda: offer_installers(context))
        self._parts.addWidget(other, 0, Qt.AlignmentFlag.AlignLeft)
        self.hosts = HostList(context)
        self._parts.addWidget(self.hosts)
        self.servers = ServerList(context.backend, context.config_path)
        self._parts.addWidget(self.servers)
        self._parts.addStretch()
        self.setFocusProxy(self._scroll)  # not the button: the screen can open under a key press

        top = QHBoxLayout()
        top.addWidget(self._heading, 1)
        top.addWidget(self._close)
        top.addWidget(self._connect)
        column = QVBoxLayout(self)
        column.setContentsMargins(20, 14, 20, 4)
        column.addLayout(top)
        column.addWidget(self._scroll, 1)

    def showEvent(self, event: QShowEvent) -> None:
        self._surveyed = None
        self._refresher.request()
        self._timer.start()

    def hideEvent(self, event: QHideEvent) -> None:
        self._timer.stop()

    async def _look(self) -> None:
        self._checklist.update(self._context.view_model)
        if supervisor := self._context.view_model.supervisor:
            self.hosts.follow(supervisor)
        agents = self._checklist.agents
        wanted = {agent.install for agent in agents if agent.install}
        if wanted != self._surveyed and not self._installing and not self._context.view_model.demo:
            found = await asyncio.to_thread(setups.survey, self._context.installers, wanted)
            self._surveyed = wanted
            for setup in found:  # one that was just installed keeps the words on what to do next
                known = self._setups.get(setup.target)
                if setup.question and not (known and known.question):
                    self._declined.add(setup.target)
                if not (known and known.state == setup.state == "done"):
                    self._setups[setup.target] = setup
        for agent in agents:
            if agent.pid and agent.pid not in self._located:
                self._located[agent.pid] = await _terminal_of(agent.pid)
        self._show()

    def _chosen(self) -> list[str]:
        left = (target for target, setup in self._setups.items() if setup.state != "done")
        return [target for target in left if target not in self._declined]

    async def _install(self) -> None:
        self._installing = True
        self._show()
        try:
            for target in self._chosen():
                installer = self._context.installers[target]
                agreed = bool(self._setups[target].question)
                done = await asyncio.to_thread(setups.run, target, installer, agreed=agreed)
                self._setups[target] = done
                if self._setups[target].state == "done":
                    self._context.installed.add(target)
        finally:
            self._installing = False
            self._show()

    def _awaited(self, agent: Agent) -> Setup | None:
        """The install that this agent has yet to load."""
        setup = self._setups.get(agent.install or "")
        return setup if setup and setup.state == "done" and agent.state != "connected" else None

    def _show(self) -> None:
        agents = [self._placed(agent) for agent in self._checklist.agents]
        self._show_heading(agents)
        if (shown := (agents, dict(self._setups))) == self._shown:
            return
        self._shown, body = shown, QWidget()
        column = QVBoxLayout(body)
        column.setContentsMargins(0, 4, 0, 8)
        column.addWidget(label("Running now", "heading"))
        if not agents:
            column.addWidget(label("No agent is running. One that you start appears here."))
        for agent in agents:
            column.addWidget(self._agent_card(agent))
        if self._setups:
            column.addSpacing(8)
            column.addWidget(label("Plugins for the agents on this machine", "heading"))
        for setup in self._setups.values():
            column.addWidget(self._setup_card(setup))
        self._parts.replaceWidget(self._cards, body)
        self._cards.hide()
        self._cards.deleteLater()
        self._cards = body
        body.show()

    def _placed(self, agent: Agent) -> Agent:
        terminal = self._located.get(agent.pid or 0)
        return replace(agent, terminals=(terminal,)) if terminal else agent

    def _show_heading(self, agents: list[Agent]) -> None:
        offered = [setup for setup in self._setups.values() if setup.state != "done"]
        chosen = self._chosen()
        if chosen:
            heading = "Connect your agents"
        elif awaited := sum(self._awaited(agent) is not None for agent in agents):
            heading = f"Now restart or reload {figures.counted(awaited, 'agent')}"
        elif agents and all(agent.state == "connected" for agent in agents):
            heading = "Every running agent is connected"
        else:
            heading = "Your agents"
        self._heading.setText(heading)
        self._connect.setText("Connect them all" if len(chosen) == len(offered) else "Connect")
        self._connect.setVisible(bool(offered))
        self._connect.setEnabled(bool(chosen) and not self._installing)
        self._close.setText("Not now" if chosen else "Done")

    def _agent_card(self, agent: Agent) -> QWidget:
        mark: Tally
        if agent.state == "connected":
            mark, status = "idle", "Connected."
        elif agent.state == "closed":
            mark, status = "unknown", "Closed. It is ticked off when it starts again."
        elif setup := self._awaited(agent):
            mark, status = "retrying", setup.next_step
        else:
            mark, status = "unreachable", figures.sentence(agent.lacks)
        name = label(one_line(agent.label), "title")
        return _card(Mark(mark), name, _whereabouts(agent), status)

    def _setup_card(self, setup: Setup) -> QWidget:
        if setup.state == "done":
            undo = f"Installed. To undo it, run: unstick uninstall {setup.target}"
            return _card(Mark("idle"), label(setup.label, "title"), "", undo)
        tick = QCheckBox()
        tick.setChecked(setup.target not in self._declined)
        tick.setAccessibleName(f"Install: {setup.label}")
        tick.toggled.connect(lambda: self._toggle(setup.target))
        failed = setup.state == "failed"
        name = label(f"Not installed: {setup.label}" if failed else setup.label)
        styled(name, "error" if failed else "title")
        if failed:
            return _card(tick, name, "", setup.lines[0])
        text = f"{setup.purpose} {setup.question}".strip()
        return _card(tick, name, "", text, "\n".join(setup.lines))

    def _toggle(self, target: str) -> None:
        self._declined ^= {target}
        self._show()


def _card(mark: QWidget, name: QWidget, beside: str, text: str, small: str = "") -> QWidget:
    card = QFrame()
    card.setObjectName("card")
    grid = QGridLayout(card)
    grid.setContentsMargins(12, 8, 12, 8)
    grid.setVerticalSpacing(2)
    grid.setColumnStretch(2, 1)
    grid.addWidget(mark, 0, 0, Qt.AlignmentFlag.AlignTop)
    grid.addWidget(name, 0, 1, Qt.AlignmentFlag.AlignTop)
    grid.addWidget(label(beside, "muted", wrap=True, selectable=True), 0, 2)
    grid.addWidget(label(visible(text), wrap=True, selectable=True), 1, 1, 1, 2)
    if small:
        grid.addWidget(label(visible(small), "muted", wrap=True, selectable=True), 2, 1, 1, 2)
    return card


def _whereabouts(agent: Agent) -> str:
    places = [
        *(one_line(directory) for directory in agent.directories[:MAX_PLACES]),
        *(
            joined(figures.pane(each), f"pid {each['pid']}")
            for each in agent.terminals[:MAX_PLACES]
        ),
    ]
    more = len(agent.directories) + len(agent.terminals) - len(places)
    if not agent.terminals:
        places.append(f"pid {agent.pid}" if agent.pid else one_line(agent.address))
    return joined(*places, f"and {more} more" if more else "")


async def _terminal_of(pid: int) -> TerminalRow | None:
    if (found := await locate(pid)) is None:
        return None
    return TerminalRow(
        pid=pid,
        tty=found.tty,
        multiplexer=found.multiplexer,
        pane=found.pane,
        attach=found.attach,
        others=[],
    )
