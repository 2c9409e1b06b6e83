"""The report: totals, each run, what was decided for a person, and what is left to them."""

import time

from PySide6.QtCore import QSignalBlocker, QTimer, Signal
from PySide6.QtGui import QHideEvent, QShowEvent
from PySide6.QtWidgets import QComboBox, QHBoxLayout, QTabWidget, QVBoxLayout, QWidget

from unstick._core.api.backend import BackendError
from unstick._core.api.figures import joined
from unstick._core.api.report_words import to_look_at, totals_lines
from unstick._core.api.rows import Report
from unstick._ui.context import Context
from unstick._ui.history.entry_list import EntryList
from unstick._ui.history.follow_ups import LeftList, SuggestionList, ask_of
from unstick._ui.history.listing import PastAsk
from unstick._ui.history.run_list import RunList
from unstick._ui.refresher import Refresher
from unstick._ui.widgets.plain_text import ElidedLabel, label
from unstick._ui.widgets.theme import styled

READ_EVERY_MS = 30_000
_DAY = 86_400
_SPANS = {"Since I was away": None, "The last 24 hours": _DAY, "The last 7 days": 7 * _DAY}


class ReportView(QWidget):
    session_chosen = Signal(str)  # or an ask's id

    def __init__(self, context: Context) -> None:
        super().__init__()
        self._context = context
        self._left_at: float | None = None
        self._report: Report | None = None
        self._ruled: set[PastAsk] = set()
        self._refresher = Refresher(self, self._load)
        self._reread, self._tick = QTimer(self, interval=READ_EVERY_MS), QTimer(self, interval=1000)
        self._reread.timeout.connect(self._refresher.request)
        self._tick.timeout.connect(self._show_left)
        self.setAccessibleName("Report")

        self._period = ElidedLabel(role="muted")
        self.span = QComboBox()
        self.span.setAccessibleName("What the report covers")
        self.span.addItems(list(_SPANS))
        self.span.currentIndexChanged.connect(self._refresher.request)
        self._outcomes = label("Reading the journal…", "title", wrap=True, selectable=True)
        self._totals = label(wrap=True, selectable=True)
        sessions = context.view_model.sessions
        self.runs, self.left = RunList(sessions), LeftList(context.view_model)
        self.decided = EntryList("Decided for you", sessions, offer_rules=True)
        self.suggestions = SuggestionList()
        self.tabs = QTabWidget()
        self.tabs.setAccessibleName("Parts of the report")
        for part in (self.runs, self.decided, self.left, self.suggestions):
            part.setContentsMargins(0, 8, 0, 0)
            part.session_chosen.connect(self.session_chosen)
            part.rule_wanted.connect(lambda ask: context.tasks.start(self._make_rule(ask)))
            self.tabs.addTab(part, part.table.accessibleName())
        self.tabs.currentChanged.connect(self._fill_tab)
        self.setFocusProxy(self.tabs)

        top = QHBoxLayout()
        top.addWidget(self._outcomes, 1)
        top.addWidget(self.span)
        below = QHBoxLayout()
        below.addWidget(self._totals, 1)
        below.addWidget(self._period)
        column = QVBoxLayout(self)
        column.setContentsMargins(12, 10, 12, 8)
        column.setSpacing(4)
        column.addLayout(top)
        column.addLayout(below)
        column.addWidget(self.tabs, 1)

    def cover(self, since: float | None) -> None:
        """Report from then on. None is since Away last began, or else for a day."""
        self._left_at = since
        self.span.setCurrentIndex(0)
        self.tabs.setCurrentIndex(0)
        if self.isVisible():
            self._refresher.request()

    def showEvent(self, event: QShowEvent) -> None:
        self._refresher.request()
        self._show_left()
        self._reread.start()
        self._tick.start()

    def hideEvent(self, event: QHideEvent) -> None:
        self._reread.stop()
        self._tick.stop()

    async def _load(self) -> None:
        seconds = _SPANS[self.span.currentText()]
        since = time.time() - seconds if seconds else self._left_at
        try:
            report = await self._context.backend.report(since)
        except BackendError as error:
            styled(self._outcomes, "error").setText(f"The report could not be read: {error}")
            return
        never_away = since is None and round(report["until_at"] - report["since_at"], 3) == _DAY
        if never_away and self.span.currentIndex() == 0:
            with QSignalBlocker(self.span):
                self.span.setCurrentIndex(1)
        self.show_report(report)

    def show_report(self, report: Report) -> None:
        self._report, totals = report, report["totals"]
        outcomes, *rest = totals_lines(totals)
        styled(self._outcomes, "title").setText(joined(outcomes, to_look_at(report["runs"])))
        self._totals.setText("\n".join([*rest, *report["missing"]]))
        ends = (time.localtime(at) for at in (report["since_at"], report["until_at"]))
        self._period.setText(" to ".join(time.strftime("%a %d %b %H:%M", at) for at in ends))
        self.runs.show_report(report)
        self._count(self.runs, len(report["runs"]), totals["runs"])
        self._count(self.decided, len(report["decided"]), sum(totals["decided"].values()))
        offered = [each for each in report["suggestions"] if ask_of(each) not in self._ruled]
        self.suggestions.show_suggestions(offered)
        self._count(self.suggestions, len(offered))
        self._fill_tab()

    def _fill_tab(self) -> None:
        if self._report and self.tabs.currentWidget() is self.decided:
            self.decided.show_entries(self._report["decided"], "Nothing was decided for you.")
        self._show_left()

    def _show_left(self) -> None:
        view_model, now = self._context.view_model, time.time()
        self._count(self.left, len(view_model.needs))
        if self.tabs.currentWidget() is self.left:
            self.left.show_needs(view_model.blind_spots(now))

    def _count(
        self, part: RunList | EntryList | LeftList | SuggestionList, listed: int, total: int = 0
    ) -> None:
        number = f"newest {listed:,}" if listed < total else f"{listed:,}"
        place, text = self.tabs.indexOf(part), f"{part.table.accessibleName()} ({number})"
        if text != self.tabs.tabText(place):
            self.tabs.setTabText(place, text)

    async def _make_rule(self, ask: PastAsk) -> None:
        from unstick._ui.inbox.rule import make_rule_for

        if await make_rule_for(
            self._context,
            ask.permission,
            ask.directory,
            command=ask.command,
            patterns=ask.patterns,
            host=ask.host,
        ):
            self._ruled.add(ask)
            if self._report:
                self.show_report(self._report)
