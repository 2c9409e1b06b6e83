"""A session that needs a person: what is the matter, and the remedies for that."""

from PySide6.QtCore import QEvent, Qt
from PySide6.QtWidgets import QProgressBar

from unstick._core.api import figures, need_text, remedies
from unstick._core.api.rows import Control, NeedName, SessionRow
from unstick._core.text import one_line
from unstick._ui import actions, wording
from unstick._ui.actions import UiAction
from unstick._ui.context import Context
from unstick._ui.inbox.card import Card
from unstick._ui.reply_box import ReplyBox
from unstick._ui.widgets import plain_text
from unstick._ui.widgets.theme import Role, styled

ACTIONS: dict[remedies.Name, UiAction] = {
    "stop": actions.STOP_COMMAND,
    "retry": actions.RETRY,
    "tell": actions.TELL,
    "reply": actions.REPLY,
    "more_time": actions.EXTEND_5M,
    "extend": actions.EXTEND_5M,
    "extend_more": actions.EXTEND_30M,
    "raise_budget": actions.RAISE_BUDGET,
    "cancel": actions.CANCEL,
    "leave": actions.LEAVE_IT,
    "dismiss": actions.DISMISS,
    "goto": actions.GO_ANSWER,
}
# The one remedy whose absence would puzzle a person is explained.
_EXPECTED: dict[NeedName, Control] = {"deadline": "extend", "your_turn": "message"}


class SessionCard(Card):
    def __init__(self, context: Context, row: SessionRow, need: NeedName) -> None:
        super().__init__(context, row["id"], row["id"], need, actions.SESSION_MENU)
        self.row, self.need = row, need
        self._offered: list[UiAction] = []
        self._settled_on: SessionRow | None = None  # while that is its row, only its times change
        self._matter = plain_text.Paragraph()
        self._words = plain_text.Paragraph()
        self._body.addWidget(self._matter)
        self._bar = QProgressBar(textVisible=False, maximum=100) if need == "budget" else None
        if self._bar:
            self._bar.setAccessibleName("Budget used")
            self._body.addWidget(self._bar)
        self._body.addWidget(self._words)
        self._body.addWidget(self._button(actions.READ, "link"), 0, Qt.AlignmentFlag.AlignRight)
        self.reply: ReplyBox | None = None
        if need == "your_turn":
            self._remedies.addWidget(self._make_reply(), 1)
        self._remedies.addWidget(self._button(actions.INSTALL_THIS))
        self._remedies.addStretch(0)
        self._finish()
        if self.reply is None and context.drafts.get(self.id):
            self._body.addWidget(self._make_reply())

    def _make_reply(self) -> ReplyBox:
        self.reply = ReplyBox(self._context.drafts)
        self.reply.show_row(self.row)
        self.reply.send.connect(self._send)
        return self.reply

    def _send(self) -> None:
        self._press(actions.SEND)

    def begin_reply(self) -> None:
        reply = self.reply
        if reply is None:
            self._body.addWidget(reply := self._make_reply())
            reply.show()
        reply.setFocus()

    def _entered(self) -> None:
        if self.hasFocus():
            self._press(actions.REPLY)

    def is_current(self) -> bool:
        row = self._context.view_model.sessions.get(self.id)
        return row is not None and (row["needs_you"], row["turn"]) == (self.need, self.row["turn"])

    def refresh(self, now: float) -> None:
        if self.gone or not self.is_current():
            return
        view_model = self._context.view_model
        row = self.row = view_model.sessions[self.id]
        if self.need == "deadline" and (deadline := row["deadline"]):
            styled(self._corner, "error").setText(wording.countdown(max(0, deadline["at"] - now)))
        elif row["needs_you_at"]:
            self._corner.setText(wording.age(now - row["needs_you_at"]))
        matter = "\n".join(need_text.matter(row, self.need, now))
        styled(self._matter, "warning" if self.need == "your_turn" else None).setText(matter)
        self._matter.setVisible(bool(matter))
        if row is self._settled_on:
            return
        self._title.setText(heading := wording.need_heading(row))
        self.setAccessibleName(heading)
        above = [each["title"] for each in view_model.lineage(row)][:0:-1]
        where = wording.origin(row, above), figures.pane(row["terminal"])
        self._whose.setText(figures.joined(*where, need_text.changed(row)))
        if self._bar and row["budgets"]:
            self._bar.setValue(round(100 * wording.used(row["budgets"][0])))
        self._show_words(row)
        if self.reply:
            self.reply.show_row(row)
        self._offer_remedies()

    def _show_words(self, row: SessionRow) -> None:
        words, left_out = need_text.said(row, self.need)
        styled(self._words, None if self.need == "your_turn" else "muted").setText(f"“{words}”")
        self._words.setVisible(bool(words))
        self._buttons[actions.READ].setText(f"Read all ({left_out})")
        self._offer(actions.READ, shown=bool(left_out))

    def _offer_remedies(self) -> None:
        row = self.row
        listed = remedies.for_session(row, self.need)
        off = row["off"].get(_EXPECTED[self.need]) if self.need in _EXPECTED else None
        halted = row["cause"] and row["cause"]["kind"] in ("suspended", "frozen")  # it says why
        if not halted and all(each.name == "leave" for each in listed):
            off = off or row["off"].get("cancel")
        advice = self._context.advise_on(off) if off else None
        self._settled_on = None if advice else row  # advice changes with what is installed
        self.install = advice.install if advice else None
        self._offer(actions.INSTALL_THIS, shown=self.install is not None)
        self._say(figures.sentence(one_line(advice.text, 400)) if advice else "")
        if self.need == "your_turn" and self.reply:
            in_use = self.reply.editor.hasFocus() or self._context.drafts.get(self.id) is not None
            self.reply.setVisible(off is None or in_use)
            listed = [each for each in listed if each.name != "reply"]
        self._lay_out(listed)

    def _lay_out(self, listed: list[remedies.Remedy]) -> None:
        """As many as fit. The card's menu has the rest."""
        gap, install = self._remedies.spacing(), self._buttons[actions.INSTALL_THIS]
        room = self.width() - 24 - (install.sizeHint().width() + gap if self.install else 0)
        offered: list[UiAction] = []
        for remedy in listed:
            action = ACTIONS[remedy.name]
            if action not in self._buttons:
                self._button(action).setParent(self)
                self._offer(action, shown=False)
            button = self._buttons[action]
            button.setText(remedy.label)
            button.setAccessibleName(remedy.label)
            styled(button, _role(remedy, first=not offered)).ensurePolished()
            room -= button.sizeHint().width() + gap
            if room + gap < 0 and offered:
                break
            offered.append(action)
        if offered == self._offered:
            return
        for action in self._offered:
            self._remedies.removeWidget(self._buttons[action])
            self._offer(action, shown=action in offered)
        for action in offered:
            place = self._remedies.indexOf(install)
            self._remedies.insertWidget(
                place, self._buttons[action], 0, Qt.AlignmentFlag.AlignBottom
            )
            self._offer(action)
        self._offered = offered
        self._offer(actions.GO_TO, shown=actions.GO_ANSWER not in offered)
        self.unsettle()

    def resizeEvent(self, event: QEvent) -> None:
        super().resizeEvent(event)
        if self._offered and not self.gone:
            self._offer_remedies()


def _role(remedy: remedies.Remedy, *, first: bool) -> Role | None:
    if remedy.name == "cancel":
        return "danger"
    return "primary" if first and remedy.name not in ("dismiss", "leave") else None
