"""Carries out what a person does to a session, asking first where it would end work."""

from collections.abc import Awaitable, Callable

from PySide6.QtCore import QPoint
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QWidget

from unstick._core.api import figures
from unstick._core.api.requests import Dismiss, EndWait, Extend, GoTo, LeaveIt, Request, SendMessage
from unstick._core.api.rows import OffRow, SessionRow
from unstick._core.text import one_line, visible
from unstick._ui import actions, wording
from unstick._ui.actions import UiAction
from unstick._ui.context import Context
from unstick._ui.frame.notices import Notice
from unstick._ui.reply_box import Draft
from unstick._ui.sessions import session_dialogs
from unstick._ui.widgets import plain_text
from unstick._ui.widgets.confirm_dialog import Prompt

_DIALOGS: dict[UiAction, Callable[[QWidget, SessionRow], Awaitable[Request | None]]] = {
    actions.CANCEL: session_dialogs.cancel,
    actions.STOP_COMMAND: session_dialogs.stop_command,
    actions.TELL: session_dialogs.tell,
    actions.RETRY: session_dialogs.retry,
    actions.EXTEND_BY: session_dialogs.extend_by,
    actions.POLICY: session_dialogs.set_policy,
    actions.RAISE_BUDGET: session_dialogs.raise_budget,
}


class SessionControls:
    def __init__(self, context: Context, begin_reply: Callable[[str], None]) -> None:
        self._context, self._begin_reply = context, begin_reply

    def perform(self, action: UiAction, row: SessionRow, where: QPoint) -> None:
        """`row` is the session as it was shown, and is what the request will be bound to."""
        context = self._context
        if row["id"] not in context.view_model.sessions:
            context.notices.flash("That session is gone.")
        elif action.control and (off := row["off"].get(action.control)):
            context.tasks.start(self._explain(action, off))
        elif action is actions.SESSION_MENU:
            aside = (
                (actions.LEAVE_IT,) if row["needs_you"] not in (None, "ask", "your_turn") else ()
            )
            attending = (actions.REPLY, actions.GO_TO, actions.DISMISS, *aside)
            budget = (actions.RAISE_BUDGET,) if row["budgets"] else ()
            other = (*budget, actions.POLICY, actions.COPY_ID)
            self._menu(row, where, attending, actions.EXTENDING, actions.ENDING, other)
        elif action is actions.EXTEND_MENU:
            self._menu(row, where, actions.EXTENDING)
        elif action is actions.COPY_ID:
            QGuiApplication.clipboard().setText(row["id"])
            context.notices.flash("Copied.")
        elif action is actions.RAISE_BUDGET and not row["budgets"]:
            context.notices.flash("This session has no budget.")
        elif action is actions.REPLY:
            self._begin_reply(row["id"])
        elif action is actions.SEND:
            self._start_sending(row)
        elif action.control == "goto":
            context.tasks.start(self._go_to(row))
        else:
            context.tasks.start(self._carry_out(action, row))

    def _menu(self, row: SessionRow, where: QPoint, *groups: tuple[UiAction, ...]) -> None:
        menu = actions.popup_menu(self._context.window)
        for group in groups:
            menu.addSeparator()
            for action in group:
                off = row["off"].get(action.control) if action.control else None
                if off and action in actions.EXTENDING and action is not actions.EXTEND_BY:
                    continue  # one line is enough to say why
                advice = self._context.advise_on(off) if off else None
                by_the_way = not row["running"] or action is actions.DISMISS
                if advice and not advice.install and by_the_way:
                    continue  # nobody would look for it here
                item = actions.add_to_menu(
                    menu,
                    action,
                    lambda chosen: self.perform(chosen, row, where),
                    one_line(advice.text, 48) if advice else "",
                )
                if advice:
                    item.setToolTip(plain_text.tooltip(advice.text))
                    item.setEnabled(advice.install is not None)
        menu.popup(where)

    async def _explain(self, action: UiAction, off: OffRow) -> None:
        advice = self._context.advise_on(off)
        heading, verb = f"{_verb(action)} is not available", "Install…" if advice.install else ""
        prompt = Prompt(self._context.window, heading, verb, dismiss="Close")
        prompt.say(visible(figures.sentence(advice.text)))
        if await prompt.confirmed() and advice.install:
            await self._context.offer_install(advice.install)

    async def _go_to(self, row: SessionRow) -> None:
        """Where it cannot jump, the answer says where to look, so it stays until read."""
        notices = self._context.notices
        notices.withdraw("go to")
        result = await self._context.backend.submit(GoTo(row["id"]))
        if result.done and not row["host"]:
            notices.flash(result.message)
        else:
            notices.post(Notice("go to", f"“{wording.title(row, 60)}”: {result.message}"))

    def _start_sending(self, row: SessionRow) -> None:
        drafts = self._context.drafts
        if (draft := drafts.get(row["id"])) and row["id"] not in drafts.sending:
            drafts.sending.add(row["id"])  # a second Enter must not send it twice
            self._context.tasks.start(self._send(row, draft))

    async def _send(self, row: SessionRow, draft: Draft) -> None:
        context, session = self._context, row["id"]
        try:
            await context.submit(
                SendMessage(session, draft.text, draft.turn),
                f"Reply: “{wording.title(row, 60)}”",
                lambda: context.drafts.sent(session, draft.text),
            )
        finally:
            context.drafts.sending.discard(session)
        # The person has now been told what became of it, so what is left starts afresh.
        if left := context.drafts.get(session):
            turn = context.view_model.sessions.get(session, row)["turn"]
            context.drafts.put(session, Draft(left.text, turn))

    async def _carry_out(self, action: UiAction, row: SessionRow) -> None:
        request: Request | None
        if action in actions.EXTENSIONS:
            request = Extend(row["id"], actions.EXTENSIONS[action], row["turn"])
        elif action is actions.END_WAIT:
            request = EndWait(row["id"], row["turn"])
        elif action is actions.DISMISS:
            request = Dismiss(row["id"], row["turn"])
        elif action is actions.LEAVE_IT:
            request = LeaveIt(row["id"], row["turn"])
        else:
            request = await _DIALOGS[action](self._context.window, row)
        if request:
            await self._context.submit(request, f"{_verb(action)}: “{wording.title(row, 60)}”")


def _verb(action: UiAction) -> str:
    return "Extend" if action.control == "extend" else action.button.rstrip("…")
