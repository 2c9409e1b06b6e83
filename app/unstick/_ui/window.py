"""The window: holds the parts, and keeps them in step with the backend's updates."""

import asyncio
import os
import time
from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING

from PySide6.QtCore import QEvent, Qt, QTimer, Signal
from PySide6.QtGui import QCloseEvent, QHideEvent, QPaintEvent, QShowEvent
from PySide6.QtWidgets import QLineEdit, QPlainTextEdit, QStackedLayout, QVBoxLayout, QWidget

from unstick._core.api.requests import Focus
from unstick._core.api.rows import Update
from unstick._install.installer import Installer
from unstick._store.paths import Paths
from unstick._ui import actions, app_actions
from unstick._ui.actions import UiAction
from unstick._ui.context import Context
from unstick._ui.frame.footer import Footer
from unstick._ui.frame.header import Header
from unstick._ui.frame.notices import Notices
from unstick._ui.frame.problem_banners import conditions, of_unreachable
from unstick._ui.frame.quitting import confirm_quit, what_would_lapse
from unstick._ui.frame.tray import Tray
from unstick._ui.frame.welcome import Welcome, app_icon
from unstick._ui.frame.workspace import Workspace
from unstick._ui.history.absence import Absence
from unstick._ui.history.view import HistoryView
from unstick._ui.onboarding.checklist import asks_needing_a_plugin, something_to_connect
from unstick._ui.reconnecting_backend import ReconnectingBackend
from unstick._ui.refresher import Refresher
from unstick._ui.saved_layout import Layout
from unstick._ui.stray_typing import StrayTyping
from unstick._ui.tasks import Tasks
from unstick._ui.view_model import Tally, ViewModel, pressing
from unstick._ui.widgets import theme

if TYPE_CHECKING:  # loaded when first shown, to keep the start quick
    from unstick._ui.history.report_view import ReportView
    from unstick._ui.onboarding.view import ConnectView

SOONEST_MS = 400  # between redraws while updates pour in; a new ask does not wait for one
LATEST_MS = 2500  # updates come sooner, so this passes only if the supervisor has stopped
TRAY_CHECK_EVERY = 3.0  # asking whether the desktop has a tray is a round trip
SENT_FOR = 60.0  # after a person was sent to a card, no page opens over it
_TOKEN = "XDG_ACTIVATION_TOKEN"


class Window(QWidget):
    quit_requested = Signal()

    def __init__(
        self, backend: ReconnectingBackend, paths: Paths, installers: Mapping[str, Installer]
    ) -> None:
        super().__init__()
        self.view_model = ViewModel()
        self.context = Context(
            self, self.view_model, backend, Notices(), Tasks(self), paths, installers, self.perform
        )
        self.closing = False
        self.painted = asyncio.Event()
        self._layout = Layout.load(paths.window_layout)
        theme.choose(self._layout.scheme)
        self._focus_told: bool | None = None
        self._focus_teller = Refresher(self, self._tell_focus)
        self._tray_checked_at = 0.0
        self._absence = Absence(
            self.context, self._layout.last_seen, self._show_report, self._engaged
        )
        self._aside: UiAction | None = None  # what opened the page that is in place of the sessions
        self._offering = False  # the page of agents is shown, and nobody asked for it
        self._sent_at = -SENT_FOR
        self._synced_at = 0.0
        self._timer = QTimer(self, singleShot=True, interval=LATEST_MS)
        self._timer.timeout.connect(self.sync)
        self.tray = Tray(self, self.perform, self.go_to)

        self.header = Header()
        self.workspace = Workspace(self.context, self._layout)
        self._footer = Footer(self.context.notices.passing)
        self._pages = QStackedLayout()
        self._pages.addWidget(self.workspace)
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(0)
        column.addWidget(self.header)
        column.addLayout(self._pages, 1)
        column.addWidget(self.context.notices)
        column.addWidget(self._footer)
        self.header.invoked.connect(self.perform)
        self.header.summary.picked.connect(self._go_to_count)
        self.header.filter.textChanged.connect(self.workspace.set_filter)
        self.header.filter.returnPressed.connect(self.workspace.setFocus)
        self._footer.invoked.connect(self.perform)
        actions.bind_keys(self, (*actions.MOVING, *actions.READING, *actions.GENERAL), self.perform)
        self.stray_typing = StrayTyping(self)
        self.stray_typing.ignored.connect(self._typed_astray)

        self.setWindowTitle("Unstick")
        self.setWindowIcon(app_icon())
        self.resize(1240, 760)
        self.restoreGeometry(self._layout.geometry)
        self.workspace.setFocus()

    @cached_property
    def history(self) -> HistoryView:
        self._pages.addWidget(view := HistoryView(self.context.backend, self.view_model.sessions))
        view.session_chosen.connect(self.go_to)
        return view

    @cached_property
    def report(self) -> "ReportView":
        from unstick._ui.history.report_view import ReportView

        self._pages.addWidget(view := ReportView(self.context))
        view.session_chosen.connect(self.go_to)
        return view

    @cached_property
    def connecting(self) -> "ConnectView":
        from unstick._ui.onboarding.view import ConnectView

        self._pages.addWidget(view := ConnectView(self.context))
        view.closed.connect(lambda: self.perform(actions.BACK))
        return view

    @cached_property
    def _welcome(self) -> Welcome:
        self._pages.addWidget(welcome := Welcome())
        welcome.invoked.connect(self.perform)
        return welcome

    @property
    def _in_history(self) -> bool:
        return self._aside is actions.HISTORY

    @property
    def _on_screen(self) -> bool:
        return self.isVisible() and not self.isMinimized()

    def updated(self, update: Update, first: bool) -> None:
        if first:
            self.view_model.start_over()
            self._focus_told = None
            self._focus_teller.request()
        self.view_model.apply(update)
        if (update["asks"] or update["removed_asks"]) and self._on_screen:
            self.workspace.inbox.sync(time.time())
        if update["entries"] and self._in_history:
            self.history.refresh()
        if "show" in update:
            self.go_to(update["show"], update.get("show_token", ""))
        waited = round((time.monotonic() - self._synced_at) * 1000)
        self._timer.start(max(0, SOONEST_MS - waited))

    def broken(self, why: str) -> None:
        self.view_model.broken = why
        self.sync()

    def sync(self) -> None:
        self._synced_at, now = time.monotonic(), time.time()
        self._timer.start(LATEST_MS)
        view_model, counts = self.view_model, self.view_model.counts(now)
        self.tray.sync(view_model, counts, now)
        if not self.isVisible():
            self._return_if_the_tray_has_gone()
            return
        needing = pressing(counts) if view_model.live(now) else 0
        name = "Unstick demo" if view_model.demo else "Unstick"
        self.setWindowTitle(f"({needing}) {name}" if needing else name)
        if not self._on_screen:
            return
        if not self._aside:
            self._show_agents()
        if self._offering or not self._layout.connect_offered:
            self._offer_to_connect(pressing(counts))
        self.header.sync(view_model, counts, now)
        if self.workspace.isVisible():
            self.workspace.sync(now, view_model.blind_spots(now))
        self._footer.sync(view_model, now)
        self.context.notices.set_standing(conditions(self.context, now))
        if view_model.live(now):
            self._absence.look_for_person(now)

    def _offer_to_connect(self, pressing: int) -> None:
        """Once, and over nothing that needs a person but asks which need a plugin.

        An agent that was only starting needs none after all, and then the page closes again.
        """
        view_model, stuck = self.view_model, asks_needing_a_plugin(self.view_model)
        wanted = not view_model.demo and (stuck or something_to_connect(view_model))
        if self._offering and not (wanted or self.context.installed or self._engaged()):
            self.perform(actions.BACK)
        elif wanted and pressing <= stuck and not (self._aside or self._engaged()):
            self.perform(actions.CONNECT)
            self._offering = True

    def _engaged(self) -> bool:
        """Whether a page that opened by itself would take something from under a person's hands."""
        field = self.focusWidget()
        typing = isinstance(field, QLineEdit | QPlainTextEdit) and not field.isReadOnly()
        return (typing and self.isActiveWindow()) or time.monotonic() - self._sent_at < SENT_FOR

    def _typed_astray(self) -> None:
        self.workspace.inbox.choose(None)  # or a word after a pause could act on the marked card
        self.context.notices.flash("That looked like typing. To reply, click in a Reply box first.")

    def _return_if_the_tray_has_gone(self) -> None:
        if time.monotonic() - self._tray_checked_at > TRAY_CHECK_EVERY:
            self._tray_checked_at = time.monotonic()
            if not self.tray.isSystemTrayAvailable():
                self.show()

    async def _tell_focus(self) -> None:
        """Notifications keep silent while a person is at the window."""
        focused = self._on_screen and self.isActiveWindow()
        if focused != self._focus_told and self.view_model.supervisor:
            told = await self.context.backend.submit(Focus(focused))
            self._focus_told = focused if told.done else None

    def _go_to_count(self, kind: Tally) -> None:
        if kind == "unreachable":
            agents = self.view_model.unreachable
            self.context.notices.recall([of_unreachable(self.context, a).key for a in agents])
        else:
            self.header.filter.clear()
            self._show_agents()
            self.workspace.go_to_next(kind)

    def go_to(self, target: str, token: str = "") -> None:
        """Come forward, on a session or an ask if one is named."""
        if token:  # Qt's Wayland plugin takes it from there; without one, nothing may be raised
            os.environ[_TOKEN] = token
        self.setWindowState(self.windowState() & ~Qt.WindowState.WindowMinimized)
        self.show()
        self.raise_()
        self.activateWindow()
        os.environ.pop(_TOKEN, None)
        if target:
            self._sent_at = time.monotonic()
            self.header.filter.clear()
            self._show_agents()
            self.workspace.go_to(target)

    def perform(self, action: UiAction) -> None:
        match action:
            case actions.SHOW_WINDOW:
                self.go_to("")
            case actions.CLOSE:
                self.close()
            case actions.QUIT:
                self.context.tasks.start(self._quit())
            case actions.MAIN_MENU:
                corner = self.header.mapToGlobal(self.header.menu.geometry().bottomRight())
                app_actions.show_main_menu(self.context, self.perform, corner, self._layout.scheme)
            case actions.HISTORY | actions.REPORT | actions.BACK if self._aside and action in (
                self._aside,
                actions.BACK,
            ):
                self._show_agents()
                self.workspace.setFocus()
            case actions.HISTORY:
                self._turn_to(self.history, action)
            case actions.REPORT:
                self._show_report(None)
            case actions.CONNECT:
                self._layout.connect_offered = True
                self._turn_to(self.connecting, action)
            case actions.FIND if self._aside or not self.workspace.details_shown:
                self.perform(actions.FILTER)
            case actions.SOURCE if self._aside is actions.REPORT:
                self.report.runs.source.toggle()
            case actions.FILTER:
                if not self._in_history:
                    self._show_agents()
                    self.workspace.fill(False)
                field = self.history.search if self._in_history else self.header.filter
                field.setFocus()
                field.selectAll()
            case actions.BACK if self.header.filter.text() and not self.workspace.reading:
                self.header.filter.clear()
                self.workspace.setFocus()
            case _ if action in actions.SCHEMES:
                self._layout.scheme = actions.SCHEMES[action]
                theme.choose(self._layout.scheme)
                self.remember_layout()
            case _ if action in (*actions.MOVING, *actions.READING):
                self._show_agents()
                self.workspace.perform(action)
            case _:
                if action is actions.AWAY:  # from the tray too, and its dialog needs the window
                    self.go_to("")
                self.context.tasks.start(app_actions.carry_out(self.context, action))

    def _show_agents(self) -> None:
        view_model = self.view_model
        nobody = view_model.supervisor and not (view_model.servers or view_model.sessions)
        self._turn_to(self._welcome if nobody else self.workspace, None)

    def _show_report(self, since: float | None) -> None:
        self.report.cover(since)
        self._turn_to(self.report, actions.REPORT)

    def _turn_to(self, page: QWidget, opened_by: UiAction | None) -> None:
        if page is not self._pages.currentWidget():
            self._aside, self._offering = opened_by, False
            self._pages.setCurrentWidget(page)
            self._footer.set_page(opened_by)
            self._timer.start(0)
        if opened_by:
            page.setFocus()

    def remember_layout(self) -> None:
        self._layout.geometry = bytes(self.saveGeometry().data())
        self._layout.last_seen = self._absence.last_seen
        self.workspace.remember_layout()
        self._layout.save(self.context.paths.window_layout)

    def showEvent(self, event: QShowEvent) -> None:
        self._timer.start(0 if self.view_model.supervisor else LATEST_MS)

    def hideEvent(self, event: QHideEvent) -> None:
        self._focus_changed()

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.ActivationChange:
            self._focus_changed()

    def _focus_changed(self) -> None:
        if not self.closing:
            self._focus_teller.request()

    def paintEvent(self, event: QPaintEvent) -> None:
        self.painted.set()

    def closeEvent(self, event: QCloseEvent) -> None:
        self.remember_layout()
        if self.view_model.demo or not self.tray.isSystemTrayAvailable():
            event.ignore()
            self.perform(actions.QUIT)

    async def _quit(self) -> None:
        if lapse := what_would_lapse(self.view_model):
            self.go_to("")  # from the tray too, and the question needs the window
            if not await confirm_quit(self, lapse):
                return
        self.quit_requested.emit()
