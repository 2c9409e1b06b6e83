"""Carries out what a person does to an ask, showing first how far a reply reaches."""

import time
from collections.abc import Callable
from typing import NamedTuple

from PySide6.QtGui import QGuiApplication

from unstick._core.api import ask_text
from unstick._core.api.requests import AnswerAsk, HandBack, ReplyToAsk, Request
from unstick._core.api.rows import AskRow
from unstick._core.text import one_line
from unstick._ui import actions, wording
from unstick._ui.actions import UiAction
from unstick._ui.context import Context
from unstick._ui.inbox import batch
from unstick._ui.inbox.approval_prompt import ApprovalPrompt
from unstick._ui.inbox.ask_card import AskCard, allow_label, boxes
from unstick._ui.inbox.card import STEADY_AFTER
from unstick._ui.inbox.code import CodeBox
from unstick._ui.inbox.form import Choices
from unstick._ui.inbox.pane import Inbox
from unstick._ui.inbox.session_card import SessionCard
from unstick._ui.widgets import plain_text

_IN_MENU = (
    *(actions.READ, actions.MAKE_RULE, actions.SELECT, actions.ALIKE),
    *(actions.HAND_BACK, actions.SHOW_ROW, actions.COPY),
)
_NOT_STEADY = "Nothing was approved: that card had only just appeared or moved."


class _Shown(NamedTuple):
    """A card as it was when the person began."""

    row: AskRow
    whole: bool
    answers: tuple[tuple[str, ...], ...]
    choice: str

    @classmethod
    def of(cls, card: AskCard) -> "_Shown":
        answers = card.form.answers() if card.form else ()
        return cls(card.row, card.wholly_seen, answers, card.choices.chosen if card.choices else "")


class AskControls:
    def __init__(self, context: Context, inbox: Inbox, show_row: Callable[[str], None]) -> None:
        self._context, self._inbox, self._show_row = context, inbox, show_row

    def key_pressed(self, action: UiAction) -> None:
        """A key acts only on the ticked asks, or on a card that the person has gone to."""
        card, now, flash = self._inbox.current, time.monotonic(), self._context.notices.flash
        ticked = self._inbox.selection.ticked and action in (actions.ALLOW, actions.REJECT)
        if ticked or action is actions.DISMISS_ALL:
            self.answer_ticked(action)
        elif isinstance(card, SessionCard) and action is actions.READ:
            self._inbox.invoked.emit(action, card.id, now)
        elif card and action is actions.SHOW_ROW:
            self._show_row(card.session)
        elif not isinstance(card, AskCard):
            first = next(iter(self._inbox.open_asks()), None)
            flash("Keys now act on the marked ask." if first else "No ask is waiting.")
            if first:
                self._inbox.reveal(first)
            if first and action is actions.ALIKE:  # it only selects
                self.perform(action, first, now)
        elif action in actions.APPROVING and now - self._inbox.chosen_at < STEADY_AFTER:
            flash(_NOT_STEADY)
        else:
            if not card.steady(now) or card.visibleRegion().isEmpty():
                self._inbox.reveal(card.id)
            answering = action is actions.ALLOW and card.row["questions"]
            self.perform(actions.ANSWER if answering else action, card.id, now)

    def perform(self, action: UiAction, ask: str, pressed_at: float) -> None:
        card, flash = self._inbox.card(ask), self._context.notices.flash
        if not isinstance(card, AskCard):
            flash("That ask is gone.")
        elif obstacle := card.obstacle(action):
            flash(obstacle)
        elif action is actions.ANSWER and card.form and card.form.focus_unanswered():
            flash("Choose or type an answer, then press Enter.")
        elif action in actions.APPROVING and not card.steady(pressed_at):
            flash(_NOT_STEADY)
        elif action is actions.ASK_MENU:
            self._menu(card)
        elif action in (actions.SELECT, actions.ALIKE):
            self._select(action, ask)
        elif action is actions.SHOW_ROW:
            self._show_row(card.session)
        elif action is actions.COPY:
            row = card.row
            questions = "\n".join(question["text"] for question in row["questions"])
            text = row["diff"] or row["plan"] or ask_text.subject(row) or questions
            QGuiApplication.clipboard().setText(text)
            flash("Copied.")
        else:
            self._context.tasks.start(self._carry_out(action, card, _Shown.of(card)))

    def answer_ticked(self, action: UiAction) -> None:
        asks = self._context.view_model.asks
        if action is actions.DISMISS_ALL:
            self._context.tasks.start(batch.dismiss_all(self._context, self._inbox.your_turns))
        elif rows := [asks[each] for each in self._inbox.selection.in_order() if each in asks]:
            self._context.tasks.start(self._answer_together(action, rows))

    async def _answer_together(self, action: UiAction, rows: list[AskRow]) -> None:
        confirm = batch.confirm_allow if action is actions.ALLOW else batch.confirm_reject
        if requests := await confirm(self._context, rows):
            self._inbox.tick([request.ask for request in requests], on=False)
            verb = "allowed" if action is actions.ALLOW else "rejected"
            await batch.send_all(self._context, requests, "ask", verb)

    def _select(self, action: UiAction, ask: str) -> None:
        selection, flash = self._inbox.selection, self._context.notices.flash
        if not selection.alike(ask):
            flash("This ask can only be answered by itself.")
            return
        if action is actions.ALIKE:
            self._inbox.tick(selection.alike(ask))
        else:
            self._inbox.tick([ask], on=ask not in selection.ticked)
        number = len(selection.ticked)
        flash(f"{number:,} selected. A allows and R rejects, after a list." if number else "")

    def _menu(self, card: AskCard) -> None:
        menu, ask = actions.popup_menu(self._context.window), card.id
        for action in _IN_MENU:
            item = actions.add_to_menu(menu, action, lambda chosen: self.perform(chosen, ask, 0))
            item.setEnabled(not card.obstacle(action))
            item.setToolTip(plain_text.tooltip(card.obstacle(action)))
        corner = card.menu_corner()
        corner.setX(corner.x() - menu.sizeHint().width())
        menu.popup(corner)

    async def _carry_out(self, action: UiAction, card: AskCard, shown: _Shown) -> None:
        row = shown.row
        if action is actions.MAKE_RULE:
            from unstick._ui.inbox.rule import make_rule

            await make_rule(self._context, row)
        elif request := await self._request(action, shown):
            card.answered_here = not card.gone
            name = (actions.ALLOW if action is actions.READ else action).button.rstrip("…")
            result = await self._context.submit(request, f"{name}: “{ask_text.gist(row, 60)}”")
            card.answered_here = card.answered_here and result.done

    async def _request(self, action: UiAction, shown: _Shown) -> Request | None:
        row = shown.row
        match action:
            case actions.ANSWER:
                return AnswerAsk(row["id"], shown.answers, row["digest"])
            case actions.HAND_BACK:
                return HandBack(row["id"])
            case actions.REJECT:
                return next(iter(await batch.confirm_reject(self._context, [row])), None)
            case actions.ALWAYS:
                return await self._confirm_always(shown)
            case actions.ALLOW if shown.whole:
                return ReplyToAsk(row["id"], "once", digest=row["digest"], choice=shown.choice)
            case actions.ALLOW:
                return await self._read(shown, allow_label(row))
            case actions.READ:
                return await self._read(shown, "")
        raise ValueError(f"not an action on an ask: {action.label}")

    async def _confirm_always(self, shown: _Shown) -> ReplyToAsk | None:
        row, window = shown.row, self._context.window
        prompt = ApprovalPrompt(window, "Allow this from now on?", "Allow always")
        if not shown.whole:
            prompt.say(one_line(row["title"]))
            self._show_all(prompt, row)
        prompt.say(f"The agent will no longer ask about ({one_line(row['permission'], 60)}):")
        prompt.must_show(CodeBox("What it approves", "\n".join(row["always"]), max_lines=8))
        if row["always_scope"]:
            prompt.say(f"This holds {one_line(row['always_scope'], 400)}.")
        always = ReplyToAsk(row["id"], "always", digest=row["digest"])
        return always if await prompt.confirmed() else None

    async def _read(self, shown: _Shown, verb: str) -> ReplyToAsk | None:
        """All of the ask in a large dialog. With a `verb`, it can be approved from there."""
        row, window = shown.row, self._context.window
        heading = one_line(row["title"])
        prompt = ApprovalPrompt(window, heading, verb, dismiss="Back" if verb else "Close")
        self._show_all(prompt, row)
        choices = Choices(row["choices"], shown.choice) if verb and row["choices"] else None
        if choices:
            prompt.add(choices)
        if not await prompt.confirmed():
            return None
        choice = choices.chosen if choices else ""
        return ReplyToAsk(row["id"], "once", digest=row["digest"], choice=choice)

    def _show_all(self, prompt: ApprovalPrompt, row: AskRow) -> None:
        prompt.say(wording.origin(row, row["ancestry"]), "muted")
        for fact in ask_text.reach(row):
            prompt.add(plain_text.Paragraph(f"⚠ {fact}", "warning"))
        for question in row["questions"][:20]:
            prompt.add(CodeBox("Question", question["text"]), 1)
        for box in boxes(row):
            prompt.must_show(box, min(box.blockCount(), 20))
        prompt.resize(self._context.window.size() * 0.9)
