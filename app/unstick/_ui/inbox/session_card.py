"""A session that needs a person: what is the matter, and the remedies for that."""

import time

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QProgressBar

from unstick._core.api.rows import NeedName, SessionRow
from unstick._core.text import one_line
from unstick._ui import actions, wording
from unstick._ui.actions import UiAction
from unstick._ui.context import Context
from unstick._ui.inbox.card import Card
from unstick._ui.reply_box import ReplyBox
from unstick._ui.widgets import plain_text
from unstick._ui.widgets.theme import styled

# The likeliest first. Those that cannot be used on the session are left out.
REMEDIES: dict[NeedName, tuple[UiAction, ...]] = {
    "deadline": (actions.EXTEND_5M, actions.EXTEND_30M, actions.STOP_COMMAND, actions.CANCEL),
    "budget": (actions.RAISE_BUDGET, actions.CANCEL),
    "stalled": (actions.STOP_COMMAND, actions.RETRY, actions.EXTEND_5M, actions.CANCEL),
    "looping": (actions.REPLY, actions.RETRY, actions.CANCEL),
    "failed": (actions.RETRY, actions.REPLY, actions.DISMISS),
    "your_turn": (actions.DISMISS,),
}


class SessionCard(Card):
    def __init__(self, context: Context, row: SessionRow, need: NeedName) -> None:
        super().__init__(context, row["id"], row["id"], need, actions.SESSION_MENU)
        self.row, self.need = row, need
        self._matter = plain_text.Paragraph()
        self._words = plain_text.label(wrap=True, selectable=True)
        self._said: str | None = None
        self._body.addWidget(self._matter)
        self._bar = QProgressBar(textVisible=False, maximum=100) if need == "budget" else None
        if self._bar:
            self._bar.setAccessibleName("Budget used")
            self._body.addWidget(self._bar)
        self._body.addWidget(self._words)
        self.reply: ReplyBox | None = None
        if need == "your_turn":
            self._remedies.addWidget(self._make_reply(), 1)
        for action in (*REMEDIES[need], actions.INSTALL_THIS):
            button = self._button(action, "danger" if action.dangerous else None)
            self._remedies.addWidget(button, 0, Qt.AlignmentFlag.AlignBottom)
        if need != "your_turn":
            self._remedies.addStretch()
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
        self._title.setText(heading := wording.need_heading(row))
        self.setAccessibleName(heading)
        above = [each["title"] for each in view_model.lineage(row)][:0:-1]
        whose = wording.whose(row["runtime_label"], row["directory"], above)
        self._whose.setText(" · ".join(filter(None, [whose, wording.pane(row["terminal"])])))
        if self.need == "deadline" and (deadline := row["deadline"]):
            styled(self._corner, "error").setText(wording.countdown(max(0, deadline["at"] - now)))
        elif row["needs_you_at"]:
            self._corner.setText(wording.age(now - row["needs_you_at"]))
        matter = "\n".join(_matter(row, self.need, now))
        styled(self._matter, "warning" if self.need == "your_turn" else None).setText(matter)
        self._matter.setVisible(bool(matter))
        if self._bar and row["budgets"]:
            self._bar.setValue(round(100 * wording.used(row["budgets"][0])))
        said = row["last_words"] if self.need in ("your_turn", "failed", "looping") else ""
        if said != self._said:
            self._said = said
            whole = self.need == "your_turn"
            words = wording.last_lines(said) if whole else wording.last_sentence(said)
            styled(self._words, None if whole else "muted").setText(f"“{words}”" if words else "")
            self._words.setToolTip(plain_text.tooltip(said if said != words else ""))
            self._words.setVisible(bool(words))
        if self.reply:
            self.reply.show_row(row)
        self._offer_remedies(row)

    def _offer_remedies(self, row: SessionRow) -> None:
        remedies = REMEDIES[self.need]
        usable = [action for action in remedies if action.control not in row["off"]]
        if actions.STOP_COMMAND in usable and len(usable) > 3:
            del usable[1]  # a narrow card holds three
        for action in remedies:
            self._offer(action, shown=action in usable)
            if not action.dangerous and action is not actions.DISMISS:
                styled(self._buttons[action], "primary" if action in usable[:1] else None)
        # The one remedy whose absence would puzzle a person is explained.
        wanted = {"deadline": "extend", "your_turn": "message"}.get(self.need, "")
        off = next((off for control, off in row["off"].items() if control == wanted), None)
        if not usable:
            off = off or row["off"].get("cancel")
        advice = self._context.advise_on(off) if off else None
        self.install = advice.install if advice else None
        self._offer(actions.INSTALL_THIS, shown=self.install is not None)
        self._say(wording.sentence(one_line(advice.text, 400)) if advice else "")
        if self.need == "your_turn" and self.reply:
            in_use = self.reply.editor.hasFocus() or self._context.drafts.get(self.id) is not None
            self.reply.setEnabled(off is None or in_use)


def _matter(row: SessionRow, need: NeedName, now: float) -> list[str]:
    reason = wording.sentence(wording.reason(row, 400))
    if need == "your_turn":
        return ["A step was killed by its timeout."] if "timed_out" in row["marks"] else []
    if need == "budget" and row["budgets"]:
        budget = row["budgets"][0]
        then = "The run is stopped at the limit." if budget["enforced"] else "It is not enforced."
        return [f"{wording.sentence(one_line(budget['description']))}. {then}"]
    lines = [reason]
    if need == "deadline" and (deadline := row["deadline"]):
        lines.append(f"Its limit is {one_line(deadline['description'].rpartition(': ')[2])}.")
    if (resets_at := row["resets_at"] or 0) > now:
        at = time.strftime("%H:%M", time.localtime(resets_at))
        lines.append(f"The usage limit resets in {wording.time_left(resets_at - now)}, at {at}.")
    elif row["retry_at"]:
        lines.append(f"It is tried again in {wording.time_left(max(0, row['retry_at'] - now))}.")
    return lines
