"""The middle of the window: sessions over details, beside what needs a person; and moving about."""

import time
from typing import TYPE_CHECKING

from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QSplitter

from unstick._core.api.rows import SessionRow
from unstick._ui import actions
from unstick._ui.actions import UiAction
from unstick._ui.context import Context
from unstick._ui.inbox.ask_actions import AskControls
from unstick._ui.inbox.card import Card
from unstick._ui.inbox.pane import Inbox
from unstick._ui.inbox.session_card import SessionCard
from unstick._ui.reply_box import ReplyBox
from unstick._ui.saved_layout import Layout
from unstick._ui.sessions.pane import SessionsPane
from unstick._ui.sessions.session_actions import SessionControls
from unstick._ui.view_model import Tally

if TYPE_CHECKING:  # loaded when first shown, to keep the start quick
    from unstick._ui.detail.pane import DetailPane

_NOT_STEADY = "Nothing was dismissed: that card had only just appeared or moved."


class Workspace(QSplitter):
    def __init__(self, context: Context, layout: Layout) -> None:
        super().__init__(childrenCollapsible=False, handleWidth=1)
        self._context, self._layout = context, layout
        self.sessions = SessionsPane(context.view_model)
        self.inbox = Inbox(context)
        self.detail: DetailPane | None = None  # built when a session is first followed
        self.reply: ReplyBox | None = None  # the details' own
        self._followed: str | None = None
        self._filled = False  # the details have the whole window
        self._down = QSplitter(Qt.Orientation.Vertical, childrenCollapsible=False, handleWidth=1)
        self._down.addWidget(self.sessions)
        for place, (pane, share) in enumerate([(self._down, 61), (self.inbox, 39)]):
            self.addWidget(pane)
            self.setStretchFactor(place, share)
        self.setSizes([6100, 3900])
        self.restoreState(layout.across)
        self.setFocusProxy(self.sessions.tree)

        self._session_controls = SessionControls(context, self._begin_reply)
        self._ask_controls = AskControls(context, self.inbox, self.sessions.reveal)
        self.sessions.tree.invoked.connect(self._session_controls.perform)
        self.sessions.selection_changed.connect(self._row_selected)
        self.sessions.soonest_clicked.connect(lambda: self.perform(actions.SOONEST))
        self.inbox.invoked.connect(self._card_invoked)
        self.inbox.batch_invoked.connect(self._ask_controls.answer_ticked)
        self.inbox.chosen.connect(self._card_marked)
        actions.bind_keys(self, actions.ON_AN_ASK, self._ask_key_pressed)
        actions.bind_keys(self, actions.ON_A_SESSION, self._session_key_pressed)

    def sync(self, now: float, blind_spots: list[str]) -> None:
        self.sessions.sync(now)
        self.inbox.set_blind_spots(blind_spots)
        self.inbox.sync(now)
        if self._row(self._followed) is None:
            self.fill(False)
        if self.detail:
            self.detail.refresh()
            self._show_reply()

    def set_filter(self, text: str) -> None:
        words = text.casefold().split()
        self.fill(False)
        self.sessions.set_filter(words)
        self.inbox.set_filter(words)

    @property
    def details_shown(self) -> bool:
        return self.detail is not None and self.detail.isVisible()

    @property
    def reading(self) -> bool:
        """Whether Esc has something in the details to close."""
        return self._filled or bool(self.detail and self.detail.finder.isVisible())

    def read_all(self, session: str) -> None:
        """Fill the window with the conversation, from the start of the last answer."""
        if detail := self._open_details(session):
            detail.turn_to(detail.conversation)
            self.fill(True)
            detail.conversation.show_last_answer()

    def show_changes(self, session: str | None) -> None:
        if detail := self._open_details(session):
            detail.turn_to(detail.changes)
            detail.changes.setFocus()

    def fill(self, on: bool) -> None:
        if on == self._filled or self.detail is None:
            return
        self.remember_layout()
        self._filled = on
        self.sessions.setVisible(not on)
        self.inbox.setVisible(not on)
        self.detail.show_filling(on)
        if not on and self.detail.isAncestorOf(self.window().focusWidget() or self.detail):
            (self.inbox.current or self).setFocus()

    def go_to(self, target: str) -> None:
        """To the card of an ask or session, or else to the session's row."""
        self.fill(False)
        view_model = self._context.view_model
        if target in view_model.needs:
            self.inbox.sync(time.time())
            self.inbox.reveal(target)
        elif target in view_model.sessions:
            self.sessions.reveal(target)
        elif target:
            self._context.notices.flash("That is gone.")

    def go_to_next(self, kind: Tally) -> None:
        self._step(self._context.view_model.counted_as(kind, time.time()), 1)

    def perform(self, action: UiAction) -> None:
        match action:
            case actions.NEXT | actions.PREVIOUS:
                self._step(self.inbox.stops(), 1 if action is actions.NEXT else -1)
            case actions.SOONEST if row := self.sessions.soonest():
                self.go_to(row["id"])
            case actions.SOONEST:
                self._context.notices.flash("No deadline is about to end work.")
            case actions.FINISHED:
                self.sessions.toggle_finished()
            case actions.CHANGES:
                self.show_changes(self._followed)
            case actions.FILL | actions.FIND | actions.SOURCE:
                self._read(action)
            case actions.BACK if self.detail and self.detail.finder.isVisible():
                self.detail.finder.dismiss()
            case actions.BACK | actions.DETAILS if self._filled:
                self.fill(False)
            case actions.DETAILS:
                self._layout.details = not self._layout.details
                self._follow(self._followed)
            case actions.BACK if self.inbox.selection.ticked:
                self.inbox.clear_ticks()
            case actions.BACK if (card := self.inbox.current) and _in_a_field_of(card):
                card.setFocus()
            case actions.BACK:
                self.inbox.choose(None)
                self.sessions.tree.clearSelection()
                self.setFocus()
                self._follow(None)

    def remember_layout(self) -> None:
        self._note_detail_height()
        if not self._filled:
            self._layout.across = bytes(self.saveState().data())

    def _open_details(self, session: str | None) -> "DetailPane | None":
        if session is None:
            self._context.notices.flash("Select a session first.")
            return None
        self._layout.details = True
        self._follow(session)
        return self.detail

    def _read(self, action: UiAction) -> None:
        if not (detail := self._open_details(self._followed)):
            return
        if action is actions.FILL:
            self.fill(not self._filled)
        elif action is actions.FIND:
            detail.begin_finding()
        else:
            detail.toggle_source()

    def _session_linked(self, session: str) -> None:
        self.sessions.reveal(session)
        if self.detail:
            self.detail.conversation.setFocus()

    def _ask_key_pressed(self, action: UiAction) -> None:
        """No key answers an ask whose card is out of sight."""
        if not self._filled:
            self._ask_controls.key_pressed(action)
        elif action is actions.READ:
            self.fill(False)

    def _step(self, stops: list[str], by: int) -> None:
        here = self.inbox.current.id if self.inbox.current else self.sessions.tree.selected()
        if not stops:
            self._context.notices.flash("Nothing that Unstick can see needs you.")
        elif here in stops:
            self.go_to(stops[(stops.index(here) + by) % len(stops)])
        else:
            self.go_to(stops[0 if by > 0 else -1])

    def _card_invoked(self, action: UiAction, id: str, pressed_at: float) -> None:
        card = self.inbox.typed_in(id) if action is actions.SEND else self.inbox.card(id)
        if card and action is actions.INSTALL_THIS and card.install:
            self._context.tasks.start(self._context.offer_install(card.install))
        elif isinstance(card, SessionCard) and action is actions.READ:
            self.read_all(card.session)
        elif card and (isinstance(card, SessionCard) or action.control):
            self._act_on_session_of(card, action, pressed_at)
        else:
            self._ask_controls.perform(action, id, pressed_at)

    def _session_key_pressed(self, action: UiAction) -> None:
        tree = self.sessions.tree
        if self._filled and (row := self._row(self._followed)):
            self._session_controls.perform(action, row, self.mapToGlobal(self.rect().center()))
        elif self.inbox.current:
            self._act_on_session_of(self.inbox.current, action, time.monotonic())
        elif item := tree.item(tree.selected() or ""):
            where = tree.mapToGlobal(tree.visualItemRect(item).center())
            self._session_controls.perform(action, tree.shown_row(item), where)
        else:
            self._context.notices.flash("Select a session first.")

    def _act_on_session_of(self, card: Card, action: UiAction, pressed_at: float) -> None:
        own, hides = isinstance(card, SessionCard), action in (actions.DISMISS, actions.LEAVE_IT)
        row = card.row if isinstance(card, SessionCard) else self._row(card.session)
        if row is None:
            self._context.notices.flash("That session is gone.")
        elif hides and not card.steady(pressed_at):
            self._context.notices.flash(_NOT_STEADY)
        else:
            card.answered_here |= own and hides and action.control not in row["off"]
            self._session_controls.perform(action, row, card.menu_corner())
            if action is actions.SEND:
                self._leave_reply(card)

    def _leave_reply(self, card: Card) -> None:
        """The card is about to go. Further typing belongs in a field, or it would be shortcuts."""
        if self.reply and self.reply.isVisible() and self._followed == card.session:
            self.reply.setFocus()
        else:
            card.setFocus()

    def _begin_reply(self, session: str) -> None:
        card = self.inbox.current
        if self._filled and self.reply:
            self.reply.setFocus()
        elif isinstance(card, SessionCard) and card.id == session:
            card.begin_reply()
        elif isinstance(card := self.inbox.card(session), SessionCard):
            self.inbox.reveal(session)
            card.begin_reply()
        elif self._open_details(session) and self.reply:
            self.reply.setFocus()

    def _row(self, session: str | None) -> SessionRow | None:
        return self._context.view_model.sessions.get(session or "")

    def _card_marked(self) -> None:
        """With no card marked the details stay, so that nothing jumps when a card leaves."""
        if self._filled:
            return
        card = self.inbox.current
        self.sessions.tree.light(card.session if card else None)
        if card:
            self.sessions.tree.clearSelection()
            self._follow(card.session)

    def _row_selected(self) -> None:
        if session := self.sessions.tree.selected():
            self.inbox.choose(None)
            self._follow(session)

    def _follow(self, session: str | None) -> None:
        self._followed = session
        shown = session if self._layout.details else None
        if shown and self.detail is None:
            self._build_details()
        if self.detail is None:
            return
        self._note_detail_height()
        opening = bool(shown) and self.detail.isHidden()
        self.detail.show_session(shown)
        self._show_reply()
        self.detail.setVisible(bool(shown))
        if opening:
            height = min(self._layout.detail_height, self.height() * 3 // 5)
            self._down.setSizes([self.height() - height, height])
        if shown and not self.sessions.tree.underMouse():
            self.sessions.tree.bring_into_view(shown)

    def _build_details(self) -> None:
        from unstick._ui.detail.pane import DetailPane

        context = self._context
        self.reply = ReplyBox(context.drafts)
        self.reply.send.connect(self._send_from_details)
        self.detail = DetailPane(context.backend, context.view_model.sessions, self.reply)
        self.detail.invoked.connect(self.perform)
        self.detail.conversation.session_chosen.connect(self._session_linked)
        self.detail.conversation.told.connect(context.notices.flash)
        self.detail.setMinimumHeight(160)
        self._down.addWidget(self.detail)
        self._down.setStretchFactor(0, 1)
        self._down.setStretchFactor(1, 1)
        self.detail.hide()

    def _show_reply(self) -> None:
        if self.reply and (row := self._row(self._followed)):
            self.reply.show_row(row)
        if self.reply:
            self.reply.setVisible(self.reply.session == self._followed)

    def _send_from_details(self, row: SessionRow) -> None:
        self._session_controls.perform(actions.SEND, row, QPoint())
        if self.detail:
            self.detail.conversation.reader.scroll_to_end()

    def _note_detail_height(self) -> None:
        if self.detail and self.detail.isVisible() and not self._filled:
            self._layout.detail_height = self.detail.height()


def _in_a_field_of(card: Card) -> bool:
    focused = card.window().focusWidget()
    return focused is not None and focused is not card and card.isAncestorOf(focused)
