"""One ask: what is wanted, by whom and why, and the replies on offer."""

import time

from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import QKeyEvent, QPaintEvent
from PySide6.QtWidgets import QCheckBox

from unstick._core.api import ask_text, figures, need_text
from unstick._core.api.rows import AskRow
from unstick._core.text import one_line
from unstick._ui import actions, wording
from unstick._ui.actions import UiAction
from unstick._ui.context import Context
from unstick._ui.inbox.card import Card
from unstick._ui.inbox.code import CodeBox
from unstick._ui.inbox.form import Choices, Form, fits_a_form
from unstick._ui.inbox.seen import Covered, Reading
from unstick._ui.widgets import plain_text
from unstick._ui.widgets.theme import Role

MAX_LINES = 12

_REPLIES = {"once": actions.ALLOW, "always": actions.ALWAYS, "reject": actions.REJECT}
_ON_A_PLAN = {actions.ALLOW: "Start the work", actions.REJECT: "Keep planning…"}


def content(row: AskRow) -> tuple[object, ...]:
    """What a card is built from. If this changes, it is a new card."""
    texts = row["title"], row["command"], row["diff"], row["plan"], row["detail"], row["reason"]
    lists = row["patterns"], row["paths"], row["questions"], row["choices"], ask_text.reach(row)
    return row["digest"], row["subject"], row["reserved"], texts, lists


def allow_label(row: AskRow) -> str:
    return _ON_A_PLAN[actions.ALLOW] if row["subject"] == "plan" else actions.ALLOW.label


def boxes(row: AskRow, max_lines: int = 0) -> list[CodeBox]:
    return [
        CodeBox(name, text, diff=name == "Changes", prose=name == "Plan", max_lines=max_lines)
        for name, text in ask_text.parts(row).items()
    ]


class AskCard(Card):
    def __init__(self, context: Context, row: AskRow) -> None:
        super().__init__(context, row["id"], row["session_id"], "ask", actions.ASK_MENU)
        self.row = row
        self._covered = Covered()  # of its height
        self.setAccessibleName(ask_text.gist(row))
        self._title.setText(one_line(row["title"]))
        self._tick = QCheckBox()
        self._tick.setAccessibleName(actions.SELECT.label)
        self._tick.setToolTip(actions.SELECT.hint)
        self._tick.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self._tick.setFixedSize(16, 16)
        self._tick.clicked.connect(self._ticked)
        self._top.addWidget(self._tick)
        self._tick.hide()

        why = one_line(row["reason"], 400) or need_text.last_sentence(row["last_words"])
        if why and not row["plan"]:
            self._body.addWidget(plain_text.label(f"“{why}”", wrap=True, selectable=True))
        self._boxes = boxes(row, MAX_LINES)
        self._readings = [Reading(box) for box in self._boxes]
        for fact in ask_text.reach(row):
            self._body.addWidget(plain_text.Paragraph(f"⚠ {fact}", "warning"))
        for box in self._boxes:
            box.overflow_changed.connect(self._overflow_changed)
            self._body.addWidget(box)
        if row["reserved"]:
            self._body.addWidget(plain_text.Paragraph(self.obstacle(actions.ALWAYS), "muted"))
        self.choices = Choices(row["choices"]) if row["choices"] else None
        if self.choices:
            self._body.addWidget(self.choices)
        self.form = Form(row["questions"]) if self._has_form() else None
        if self.form:
            self._body.addWidget(self.form)
        self._add_remedies()
        self._finish()

    def _has_form(self) -> bool:
        return bool(self.row["questions"]) and fits_a_form(self.row["questions"])

    def _add_remedies(self) -> None:
        replies: dict[UiAction, Role | None] = {actions.ALLOW: "primary", actions.ALWAYS: None}
        if self.row["questions"]:
            replies = {actions.ANSWER: "primary"}
        replies[actions.REJECT] = None if self.row["subject"] == "plan" else "danger"
        self._replies = tuple(replies)
        words = _ON_A_PLAN if self.row["subject"] == "plan" else {}
        for action, role in (*replies.items(), (actions.GO_ANSWER, "primary")):
            self._remedies.addWidget(self._button(action, role, words.get(action, "")))
        self._remedies.addWidget(self._button(actions.INSTALL_THIS))
        self._remedies.addStretch()
        self._remedies.addWidget(self._button(actions.ALIKE, "link"))
        self._buttons[actions.ALIKE].hide()

    def is_current(self) -> bool:
        row = self._context.view_model.asks.get(self.id)
        return row is not None and (row is self.row or content(row) == content(self.row))

    def refresh(self, now: float) -> None:
        if self.gone or not self.is_current():
            return
        row = self.row = self._context.view_model.asks[self.id]
        about = "~" if row["asked_at_estimated"] else ""
        self._corner.setText(about + wording.age(now - row["asked_at"]))
        self._whose.setText(wording.origin(row, row["ancestry"]))
        elsewhere = row["off"] is not None and row["subject"] == "dialog"
        for action in self._replies:
            obstacle = self.obstacle(action)
            pointless = action is actions.ALWAYS and row["subject"] == "plan" and not row["always"]
            self._offer(action, shown=not (elsewhere or pointless), usable=not obstacle)
            self._buttons[action].setToolTip(plain_text.tooltip(obstacle or action.hint))
        self._offer(actions.GO_ANSWER, shown=elsewhere)
        self._offer(actions.GO_TO, shown=not elsewhere)
        self.install = self._context.advise_on(row["off"]).install if row["off"] else None
        self._offer(actions.INSTALL_THIS, shown=self.install is not None)
        self._say(*self._standing(now))

    def show_selection(self, *, selectable: bool, selected: bool, alike: int) -> None:
        """`alike` counts the asks like this one, with itself."""
        self._tick.setVisible(selectable)
        self._tick.setChecked(selected)
        self._buttons[actions.ALIKE].setText(f"{alike:,} alike")
        self._offer(actions.ALIKE, shown=alike > 1)

    @property
    def wholly_seen(self) -> bool:
        """Whether all that an approval would cover has been on the screen."""
        above_the_replies = self._remedies.geometry().top() - self._body.spacing()
        unread = any(reading.lines_left for reading in self._readings)
        return self._covered.up_to >= above_the_replies and not unread

    def paintEvent(self, event: QPaintEvent) -> None:
        view = self.visibleRegion().boundingRect()
        self._covered.add(view.top(), view.bottom() + 1)
        super().paintEvent(event)

    def resizeEvent(self, event: QEvent) -> None:
        self._covered = Covered()
        super().resizeEvent(event)

    def holds_input(self) -> bool:
        return super().holds_input() or bool(self.form and any(self.form.answers()))

    def _ticked(self) -> None:
        self._press(actions.SELECT)

    def _overflow_changed(self) -> None:
        self.refresh(time.time())

    def obstacle(self, action: UiAction) -> str:
        """Why an action cannot be used on this ask now; empty if it can."""
        row, decision = self.row, self.row["decision"]
        if action in (actions.ALLOW, actions.ALWAYS, actions.MAKE_RULE) and row["questions"]:
            return "This is a question: answer it, or reject it."
        if action is actions.MAKE_RULE and row["subject"] in ("plan", "dialog"):
            return f"No rule answers a {row['subject']}."
        if action in (actions.ALWAYS, actions.MAKE_RULE) and row["reserved"]:
            return one_line(row["reserved"], 400)
        if action is actions.HAND_BACK and not row["hidden"]:
            return "This ask is not being held back from the agent's terminal."
        if action not in (*_REPLIES.values(), actions.ANSWER):
            return ""
        if row["off"]:
            return figures.sentence(self._context.advise_on(row["off"]).text)
        if action is actions.ALWAYS and not row["always"]:
            return "The agent offers no Always for this ask."
        if action is actions.ANSWER and not self.form:
            return "These questions are too many for a form. Use: unstick answer"
        if decision and action is not _REPLIES.get(decision["reply"], actions.ANSWER):
            return f"It has been decided already: {decision['reply']}."
        return ""

    def _standing(self, now: float) -> tuple[str, Role]:
        row = self.row
        decision, standing = row["decision"], ask_text.standing(row)
        if decision and decision["error"]:
            return standing, "error"
        if decision:
            return "" if self.answered_here else standing, "muted"
        if row["off"] or (row["questions"] and not self.form):
            return one_line(self.obstacle(actions.ANSWER), 400), "warning"
        if standing:
            return standing, "error" if row["truncated"] else "warning"
        if any(box.overflows for box in self._boxes):
            lines = figures.counted(sum(box.blockCount() for box in self._boxes), "line")
            rest = "Press O for all. You see the rest before it is approved."
            return f"Only part is in view ({lines}). {rest}", "warning"
        if row["hand_back_at"]:
            left = wording.time_left(max(0, row["hand_back_at"] - now))
            return f"Goes back to the agent's terminal in {left}; B sends it now.", "muted"
        if row["hidden"]:
            return "Its terminal does not show this dialog. B hands it back there.", "muted"
        return "", "muted"

    def _entered(self) -> None:
        if self.form:
            self._press(actions.ANSWER)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Space and self.hasFocus():
            self._press(actions.SELECT)
        else:
            super().keyPressEvent(event)
