"""The tray icon: how much needs a person, and a menu of it."""

from collections.abc import Callable
from itertools import islice

from PySide6.QtCore import QObject, QPoint, QRect, Qt
from PySide6.QtGui import QColor, QFont, QIcon, QPainter
from PySide6.QtWidgets import QMenu, QSystemTrayIcon

from unstick._core.api import ask_text
from unstick._core.api.needs_you import is_open
from unstick._ui import actions, wording
from unstick._ui.frame.welcome import app_icon
from unstick._ui.view_model import Tally, ViewModel, pressing
from unstick._ui.widgets import plain_text, theme

MAX_LISTED = 12
_SIDE = 64


class Tray(QSystemTrayIcon):
    def __init__(
        self, parent: QObject, perform: actions.Perform, go_to: Callable[[str], None]
    ) -> None:
        super().__init__(parent)
        self._perform, self._go_to = perform, go_to
        self.badge: str | None = None
        self.turns = ""  # a second, calmer badge: how many sessions wait for their next prompt
        self._listed: object = None
        self.menu = QMenu()
        self.destroyed.connect(self.menu.deleteLater)
        self.setContextMenu(self.menu)
        self.activated.connect(self._activated)

    def sync(self, view_model: ViewModel, counts: dict[Tally, int], now: float) -> None:
        live = view_model.live(now) or view_model.starting
        badge = _figure(pressing(counts)) if live else "!"
        turns = _figure(counts.get("your_turn", 0)) if live else ""
        if (badge, turns) != (self.badge, self.turns):
            self.badge, self.turns = badge, turns
            self.setIcon(_badged(badge, turns))
            self.show()
        away = view_model.supervisor["away"] if view_model.supervisor else None
        state = wording.away(away) if away else ""
        summary = wording.summary(counts) if live else "not supervising"
        tip = "\n".join(filter(None, [f"Unstick: {summary}", state]))
        if tip != self.toolTip():
            self.setToolTip(tip)
        listed = _needing(view_model, counts) if live else []
        unseen = view_model.blind_spots(now)
        nothing = "Not all agents can be seen" if unseen else "Nothing needs you"
        # An open menu holds still.
        if (listed, nothing, state) != self._listed and not self.menu.isVisible():
            self._listed = listed, nothing, state
            self._fill_menu(listed, nothing, state)

    def _fill_menu(self, listed: list[tuple[str, str]], nothing: str, away: str) -> None:
        self.menu.clear()
        for target, text in listed:
            item = self.menu.addAction(plain_text.caption(text))
            item.triggered.connect(lambda _=False, target=target: self._go_to(target))
        if not listed:
            self.menu.addAction(nothing).setEnabled(False)
        presence = (actions.SHOW_WINDOW, actions.COME_BACK if away else actions.AWAY)
        for group in (presence, tuple(actions.SNOOZES), (actions.QUIT,)):
            self.menu.addSeparator()
            for action in group:
                back = action is actions.COME_BACK
                item = self.menu.addAction(f"{away} · {action.label}" if back else action.label)
                item.triggered.connect(lambda _=False, action=action: self._perform(action))

    def _activated(self, reason: QSystemTrayIcon.ActivationReason) -> None:
        if reason == QSystemTrayIcon.ActivationReason.Trigger:
            self._perform(actions.SHOW_WINDOW)


def _needing(view_model: ViewModel, counts: dict[Tally, int]) -> list[tuple[str, str]]:
    asks, sessions = view_model.asks, view_model.sessions
    waiting = (id for id in view_model.needs if id not in asks or is_open(asks[id]))
    listed = [
        (id, ask_text.gist(asks[id], 70) if id in asks else wording.need_heading(sessions[id], 60))
        for id in islice(waiting, MAX_LISTED)
    ]
    if (more := pressing(counts) + counts.get("your_turn", 0) - len(listed)) > 0:
        listed.append(("", f"and {more:,} more"))
    return listed


def _figure(number: int) -> str:
    return "99+" if number > 99 else str(number or "")


def _badged(badge: str, turns: str) -> QIcon:
    """Red at the foot for what presses; white at the top for turns that have only ended."""
    pixmap = app_icon().pixmap(_SIDE, _SIDE)
    pixmap.setDevicePixelRatio(pixmap.width() / _SIDE)
    with QPainter(pixmap) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        if turns:
            disc = _disc(turns, 32 if badge else 40)
            _paint_badge(painter, disc, turns, "white", theme.LIGHT.accent)
        if badge:
            disc = _disc(badge, 40 if turns else 44)
            disc.moveBottomRight(QPoint(_SIDE - 1, _SIDE - 1))
            _paint_badge(painter, disc, badge, theme.LIGHT.danger, "white")
    return QIcon(pixmap)


def _disc(text: str, height: int) -> QRect:
    return QRect(0, 0, height if len(text) == 1 else min(_SIDE, height * 3 // 2), height)


def _paint_badge(painter: QPainter, disc: QRect, text: str, colour: str, ink: str) -> None:
    font = QFont()
    font.setPixelSize(round(disc.height() * (0.82 if len(text) < 3 else 0.59)))
    font.setBold(True)
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(QColor(colour))
    painter.drawRoundedRect(disc, disc.height() / 2, disc.height() / 2)
    painter.setFont(font)
    painter.setPen(QColor(ink))
    painter.drawText(disc, Qt.AlignmentFlag.AlignCenter, text)
