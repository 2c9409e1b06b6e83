"""The list of what needs a person, the card that keys act on, and the asks that are ticked."""

import time

from PySide6.QtCore import QEvent, Qt, QTimer, Signal
from PySide6.QtWidgets import QApplication, QPushButton, QVBoxLayout, QWidget

from unstick._core.api import ask_text
from unstick._core.api.needs_you import is_open
from unstick._core.api.rows import NeedName
from unstick._ui import actions, wording
from unstick._ui.actions import UiAction
from unstick._ui.context import Context
from unstick._ui.inbox.ask_card import AskCard
from unstick._ui.inbox.card import Card
from unstick._ui.inbox.column import CardColumn
from unstick._ui.inbox.selection import Selection
from unstick._ui.inbox.session_card import SessionCard
from unstick._ui.inbox.verdict import Verdict
from unstick._ui.view_model import matches
from unstick._ui.widgets.pane_heading import PaneHeading, flat_button
from unstick._ui.widgets.theme import styled


class Inbox(QWidget):
    invoked = Signal(object, str, float)  # as Card.invoked
    batch_invoked = Signal(object)  # ALLOW or REJECT for the ticked asks, or DISMISS_ALL
    chosen = Signal()  # another card is marked, or none

    def __init__(self, context: Context) -> None:
        super().__init__()
        self._context, self._view_model = context, context.view_model
        self._words: list[str] = []
        self._needs: dict[str, NeedName] | None = None
        self._wanted: dict[str, NeedName] = {}  # those of `_needs` that pass the filter
        self.your_turns: list[str] = []  # of those
        self._blind_spots: list[str] = []
        self.selection = Selection()
        self.current: Card | None = None  # the card that keys act on
        self.chosen_at = 0.0
        self._resume = QTimer(self, singleShot=True, interval=1)
        self._resume.timeout.connect(lambda: self.sync(time.time()))

        self._strip = PaneHeading("Needs you")
        self._strip.row.addStretch()
        self._batch = {
            actions.ALLOW: styled(QPushButton(), "primary"),
            actions.REJECT: styled(QPushButton(), "danger"),
            actions.BACK: flat_button("✕", "Clear the selection"),
        }
        for action, button in self._batch.items():
            button.clicked.connect(lambda _=False, action=action: self._batch_clicked(action))
            self._strip.row.addWidget(button)
            button.hide()
        self._dismiss_all = flat_button("", actions.DISMISS_ALL.hint)
        self._dismiss_all.clicked.connect(lambda: self._batch_clicked(actions.DISMISS_ALL))
        self._strip.row.addWidget(self._dismiss_all)
        self._dismiss_all.hide()
        self._verdict = Verdict()
        self._column = CardColumn(self._build, self._verdict)
        self._column.leaving.connect(self._take_focus_from)
        whole = QVBoxLayout(self)
        whole.setContentsMargins(0, 0, 0, 0)
        whole.setSpacing(0)
        whole.addWidget(self._strip)
        whole.addWidget(self._column)
        self.setAccessibleName("Needs you")
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        captions = "Allow onceAlways…Reject…12 alike"
        self.setMinimumWidth(round(self.fontMetrics().horizontalAdvance(captions) * 1.1) + 145)
        if isinstance(app := QApplication.instance(), QApplication):
            app.focusChanged.connect(self._focus_changed)

    def card(self, id: str) -> Card | None:
        """The card of an ask or a session, if it is built."""
        card = self._column.cards.get(id)
        return card if card and not card.gone else None

    def typed_in(self, id: str) -> Card | None:
        """Like `card`, but also one that is gone and stays only because it is being typed in."""
        return self._column.cards.get(id)

    def open_asks(self) -> list[str]:
        return [ask for ask in self._view_model.open_asks if ask in self._wanted]

    def stops(self) -> list[str]:
        """Every card that wants something of a person, in order."""
        return self.open_asks() + [id for id, name in self._wanted.items() if name != "ask"]

    def set_filter(self, words: list[str]) -> None:
        self._words, self._needs = words, None
        self.sync(time.time())

    def set_blind_spots(self, blind_spots: list[str]) -> None:
        self._blind_spots = blind_spots

    def sync(self, now: float) -> None:
        needs, asks = self._view_model.needs, self._view_model.asks
        if needs is not self._needs:
            self._needs = self._wanted = needs
            if self._words:
                self._wanted = {id: name for id, name in needs.items() if self._passes(id, name)}
            self.your_turns = [id for id, name in self._wanted.items() if name == "your_turn"]
            self.selection.choose_among(filter(None, map(asks.get, self._wanted)))
        waiting = len(needs) - len(asks) + len(self._view_model.open_asks)
        self._strip.heading.setText(f"Needs you ({waiting:,})" if waiting else "Needs you")
        self._verdict.set(len(needs), len(needs) - len(self._wanted), self._blind_spots)
        self._column.show_cards(self._wanted)
        for card in self._column.cards.values():
            card.refresh(now)
        self._show_selection()
        if self.current and (self.current.gone or self.current.answered_here):
            self._move_on(self.current)

    def _passes(self, id: str, name: NeedName) -> bool:
        if name == "ask":
            ask = self._view_model.asks[id]
            texts = [ask_text.gist(ask, 2000), ask["directory"], *ask["ancestry"], "asking"]
            return matches(self._words, *texts, wording.origin(ask))
        row = self._view_model.sessions[id]
        texts = [wording.need_heading(row), row["directory"], row["reason"], row["last_words"]]
        return matches(self._words, *texts, wording.origin(row), row["state"], id)

    def _build(self, id: str) -> Card | None:
        card: Card
        if ask := self._view_model.asks.get(id):
            card = AskCard(self._context, ask)
            self._show_tick(card)
        elif (row := self._view_model.sessions.get(id)) and row["needs_you"] not in (None, "ask"):
            card = SessionCard(self._context, row, row["needs_you"] or "failed")
        else:
            return None
        card.invoked.connect(self.invoked)
        card.stepped.connect(self._step)
        return card

    def tick(self, asks: list[str], *, on: bool = True) -> None:
        (self.selection.ticked.update if on else self.selection.ticked.difference_update)(asks)
        self._show_selection()

    def clear_ticks(self) -> None:
        self.tick(list(self.selection.ticked), on=False)

    def _show_selection(self) -> None:
        if number := len(self.selection.ticked):
            self._batch[actions.ALLOW].setText(f"Allow {number:,}…")
            self._batch[actions.REJECT].setText(f"Reject {number:,}…")
        for button in self._batch.values():
            button.setVisible(bool(number))
        self._dismiss_all.setText(f"Dismiss all {len(self.your_turns):,} Your turn")
        self._dismiss_all.setVisible(len(self.your_turns) > 1 and not number)
        for card in self._column.cards.values():
            if isinstance(card, AskCard) and not card.gone:
                self._show_tick(card)

    def _show_tick(self, card: AskCard) -> None:
        card.show_selection(
            selectable=self.selection.offers(card.id),
            selected=card.id in self.selection.ticked,
            alike=len(self.selection.alike(card.id)),
        )

    def _batch_clicked(self, action: UiAction) -> None:
        self.setFocus()
        if action is actions.BACK:
            self.clear_ticks()
        else:
            self.batch_invoked.emit(action)

    def _take_focus_from(self, card: Card) -> None:
        if card.isAncestorOf(self.window().focusWidget() or self):
            self.setFocus()  # or Qt would pass the focus on to the next card
        if card is self.current and not card.answered_here:
            self.choose(None)

    def _move_on(self, left: Card) -> None:
        """Keys go on to the next card only after an answer from here. Otherwise one that was
        meant for an ask which has just vanished would approve its neighbour.
        """
        if not left.gone and not (isinstance(left, AskCard) and not is_open(left.row)):
            return
        others = [id for id in self.stops() if id != left.id]
        self.choose(None)
        still_here = self.isAncestorOf(self.window().focusWidget() or self)
        if left.answered_here and others and still_here:
            self.reveal(others[0])

    def choose(self, card: Card | None) -> None:
        if card is self.current:
            return
        if self.current and not self.current.gone:
            self.current.set_current(False)
        self.current = self._column.pinned = card
        self.chosen_at = time.monotonic()
        if card:
            card.set_current(True)
        self.chosen.emit()

    def reveal(self, id: str) -> None:
        if (card := self._column.reveal(id)) and not card.gone:
            self.choose(card)
            card.setFocus()

    def _step(self, by: int) -> None:
        ids = list(self._wanted)
        if self.current and self.current.id in self._wanted:
            self.reveal(ids[max(0, min(ids.index(self.current.id) + by, len(ids) - 1))])

    def _focus_changed(self, _: QWidget | None, focused: QWidget | None) -> None:
        cards = self._column.cards.values()
        if focused and self._column.isAncestorOf(focused):
            self.choose(next((c for c in cards if c.isAncestorOf(focused) and not c.gone), None))
        if any(card.gone for card in cards):
            self._resume.start()

    def event(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Leave:
            self._resume.start()
        elif event.type() == QEvent.Type.WindowActivate:  # it may just have come to the front
            for card in self._column.cards.values():
                card.unsettle()
        return super().event(event)
