"""The Away dialog: until when, with which budgets, and what will happen meanwhile."""

import time
from contextlib import suppress

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QGridLayout, QHBoxLayout, QLineEdit, QRadioButton, QWidget

from unstick._core.api import away_plan
from unstick._core.api.backend import Backend, BackendError
from unstick._core.api.requests import GoAway
from unstick._core.api.rows import BudgetName, Snapshot
from unstick._core.text import span
from unstick._store.moments import next_time
from unstick._store.values import parse_count, parse_dollars, parse_duration
from unstick._ui.away.policy_prompt import WIDTH, PolicyPrompt
from unstick._ui.context import Context
from unstick._ui.frame.notices import Notice
from unstick._ui.widgets.plain_text import bullets, label

_BUDGETS: dict[BudgetName, str] = {
    "cost": "Dollars",
    "tokens": "Tokens",
    "subagents": "Subagents",
    "repeats": "Repeats",
}


async def go_away(context: Context) -> None:
    try:
        snapshot = await context.backend.snapshot()
    except BackendError as error:
        context.notices.post(Notice("Going away", f"Away cannot start: {error}", "error"))
        return
    dialog = AwayDialog(context.window, context.backend, snapshot)
    if await dialog.confirmed(WIDTH):
        result = await context.backend.submit(dialog.request)
        if result.done:
            context.notices.withdraw("Going away")
            context.notices.flash(result.message)
        else:  # trying again goes through the dialog, since other asks may be waiting by then
            text = f"Away did not start: {result.message}"
            again = lambda: context.tasks.start(go_away(context))  # noqa: E731
            context.notices.post(Notice("Going away", text, "error", "Away…", again))


class AwayDialog(PolicyPrompt):
    request: GoAway  # once it is accepted

    def __init__(self, parent: QWidget, backend: Backend, snapshot: Snapshot) -> None:
        super().__init__(parent, "Leave the agents to Unstick?", "Go away", backend, snapshot)
        self._add_end()
        self._add_budgets()
        self._plan = self.say("")
        self._plan.setTextFormat(Qt.TextFormat.RichText)
        self.say("Keep Unstick running. Your config is not edited.", "muted")
        self.list_asks()
        self.check = self._make_request

    def _add_end(self) -> None:
        row = QHBoxLayout(self.add(QWidget()))
        row.setContentsMargins(0, 0, 0, 0)
        open_ended, self._timed = QRadioButton("Until I am back"), QRadioButton("Until")
        open_ended.setChecked(True)
        self._end = QLineEdit(placeholderText="7am, or 8h")
        self._end.setAccessibleName("When Away ends")
        self._end.setFixedWidth(self.fontMetrics().horizontalAdvance("0") * 14)
        self._ends = label(role="muted")
        row.addWidget(open_ended)
        row.addSpacing(14)
        row.addWidget(self._timed)
        row.addWidget(self._end)
        row.addWidget(self._ends, 1)
        self._end.textEdited.connect(lambda: self._timed.setChecked(True))
        self._end.textChanged.connect(self.show_snapshot)
        self._timed.toggled.connect(self.show_snapshot)

    def _add_budgets(self) -> None:
        grid = QGridLayout(self.add(QWidget()))
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setVerticalSpacing(2)
        self._totals: dict[BudgetName, QLineEdit] = {}
        for column, (name, unit) in enumerate(_BUDGETS.items()):
            total = self.snapshot["supervisor"]["budget"][name]
            edit = QLineEdit(f"{total:,.15g}" if total else "", placeholderText="no limit")
            edit.setAccessibleName(unit)
            if name == "repeats":
                edit.setPlaceholderText("as in Settings")
            edit.textChanged.connect(self.show_snapshot)
            grid.addWidget(label(f"{unit} per run", "muted"), 0, column)
            grid.addWidget(edit, 1, column)
            self._totals[name] = edit

    def policies(self) -> away_plan.Policies:
        return away_plan.policies_when_away(self.snapshot["supervisor"])

    def show_snapshot(self) -> None:
        self._ends.setText("")
        with suppress(ValueError):  # half typed; confirming says what is wrong
            if until := self._until():
                clock = time.strftime("%a %H:%M", time.localtime(until))
                self._ends.setText(f"{clock}, in {span(round((until - time.time()) / 60) * 60)}")
        with suppress(ValueError):
            sentences = away_plan.consequences(
                self.snapshot, self._budget(), set_one="Set one above."
            )
            self._plan.setText(bullets(sentences))
        super().show_snapshot()

    def _until(self) -> float | None:
        text, now = self._end.text().strip(), time.time()
        if not self._timed.isChecked():
            return None
        if ":" in text:
            return next_time(text, now)
        with suppress(ValueError):
            return next_time(text, now)
        with suppress(ValueError):
            # A bare 7 could be a time or a length, and would be taken as seconds.
            if text[-1:].isalpha() and (seconds := parse_duration(text)):
                return now + seconds
        raise ValueError("Write the end as a time of day, like 07:30 or 7am, or a length, like 8h.")

    def _budget(self) -> dict[BudgetName, float]:
        return {name: _total(name, edit.text()) for name, edit in self._totals.items()}

    def _make_request(self) -> None:
        supervisor = self.snapshot["supervisor"]
        self.request = away_plan.request_for(supervisor, self._until(), self._budget())


def _total(name: BudgetName, text: str) -> float:
    try:
        total = (parse_dollars if name == "cost" else parse_count)(text.strip() or "0")
    except ValueError as error:
        raise ValueError(f"{_BUDGETS[name]}: {error}") from error
    if (name, total) == ("repeats", 1):
        raise ValueError("Repeats: once is no loop; write a whole number from 2 up.")
    return total
