"""The drawn timeline of a turn. Pointing at a span, or the arrow keys, spell it out."""

import time

from PySide6.QtCore import QEvent, QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import (
    QBrush,
    QColor,
    QFont,
    QFontMetricsF,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QPen,
)
from PySide6.QtWidgets import QWidget

from unstick._core.api.rows import DeadlineRow, Detail, SpanRow
from unstick._core.text import one_line, span
from unstick._ui.detail.layout import Scale, rows
from unstick._ui.widgets import theme

_MARGIN = 12
_TALLEST_ROW = 34
_LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter
_KINDS = {
    "model": "Model",
    "tool": "Tool",
    "subagent": "Subagent",
    "ask": "Ask",
    "retry": "Provider retry",
    "silence": "Silence",
}
_LIMITS = {
    "step": "step limit",
    "subagent": "subagent limit",
    "turn": "turn limit",
    "call": "the call’s limit",
    "wait": "the wait’s end",
}


def describe(item: SpanRow, now: float) -> str:
    length = span(max(0.0, (item["end_at"] or now) - item["start_at"]))
    name = ": ".join(filter(None, (_KINDS[item["kind"]], one_line(item["label"]))))
    return f"{name} · {length}{' so far' if item['end_at'] is None else ''}"


def describe_deadline(deadline: DeadlineRow, remaining: float) -> str:
    about = "about " if deadline["estimated"] else ""
    if deadline["paused"] and remaining >= 0:
        return f"deadline paused, {about}{span(round(remaining))} left"
    if remaining < 0:
        return f"overdue by {about}{span(round(-remaining))}"
    return f"deadline in {about}{span(round(remaining))}"


def describe_limit(deadline: DeadlineRow) -> str:
    name = "the agent’s timer" if deadline["owner"] == "runtime" else _LIMITS[deadline["limit"]]
    return f"{name}, {'if nothing more happens' if deadline['renews'] else 'whatever it does'}"


class Timeline(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._detail: Detail | None = None
        self._chosen: tuple[str, float, str] | None = None
        self._boxes: list[tuple[QRectF, SpanRow]] = []
        self.setAccessibleName("Timeline of the turn")
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setMouseTracking(True)
        self.setMinimumHeight(60)

    def show_detail(self, detail: Detail | None) -> None:
        self._detail = detail
        self._announce()

    def caption(self) -> str:
        """The chosen span in words, or else what the session is doing."""
        if self._detail is None:
            return ""
        if chosen := self._chosen_span():
            return describe(chosen, self._now())
        session = self._detail["session"]
        state, reason = session["state"], one_line(session["reason"])
        words = reason if reason.startswith(state) else f"{state}: {reason}"
        return words[0].upper() + words[1:]

    def keyPressEvent(self, event: QKeyEvent) -> None:
        spans = self._detail["spans"] if self._detail else []
        chosen = self._chosen_span()
        at = spans.index(chosen) if chosen else len(spans)
        moves: dict[int, int] = {
            Qt.Key.Key_Left: at - 1,
            Qt.Key.Key_Right: at + 1,
            Qt.Key.Key_Home: 0,
            Qt.Key.Key_End: len(spans) - 1,
        }
        if spans and event.key() in moves:
            self._choose(spans[max(0, min(moves[event.key()], len(spans) - 1))])
        else:
            super().keyPressEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        under = (item for box, item in reversed(self._boxes) if box.contains(event.position()))
        self._choose(next(under, None))

    def leaveEvent(self, event: QEvent) -> None:
        self._choose(None)

    def _choose(self, item: SpanRow | None) -> None:
        chosen = _identity(item) if item else None
        if chosen != self._chosen:
            self._chosen = chosen
            self._announce()

    def _chosen_span(self) -> SpanRow | None:
        spans = self._detail["spans"] if self._detail and self._chosen else []
        return next((item for item in spans if _identity(item) == self._chosen), None)

    def _announce(self) -> None:
        self.setAccessibleDescription(self.caption())
        self.update()

    def _now(self) -> float:
        session = self._detail["session"] if self._detail else None
        ended = session["ended_at"] if session and not session["running"] else None
        return ended or time.time()

    def paintEvent(self, event: QPaintEvent) -> None:
        colours = theme.current()
        self._boxes = []
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor(colours.surface))
            if self.hasFocus():
                painter.setPen(theme.tint(colours.accent, 0.5))
                painter.drawRect(self.rect().adjusted(0, 0, -1, -1))
            if self._detail is None:
                return
            if self._detail["spans"]:
                self._paint_turn(painter, self._detail)
            else:
                painter.setPen(QColor(colours.muted))
                text = "Nothing of this turn has been seen yet."
                painter.drawText(self.rect(), Qt.AlignmentFlag.AlignCenter, text)

    def _paint_turn(self, painter: QPainter, detail: Detail) -> None:
        colours, now, deadline = theme.current(), self._now(), detail["session"]["deadline"]
        small = QFont(self.font())
        small.setPointSizeF(small.pointSizeF() * 0.9)
        painter.setFont(small)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        metrics = QFontMetricsF(small)
        line = metrics.height()

        due = None
        if deadline:
            due = now + deadline["remaining_s"] if deadline["paused"] else deadline["at"]
        left = _MARGIN + metrics.horizontalAdvance("Subagents") + 10
        start = min(item["start_at"] for item in detail["spans"])
        scale = Scale(start, now, due, left, self.width() - left - _MARGIN)
        top, room = line + 10, self.height() - 2 * line - 16
        lanes = rows(detail["spans"], int(room // (line + 1)))
        height = min(_TALLEST_ROW, room / len(lanes))
        top += min(8.0, (room - height * len(lanes)) / 2)
        area = QRectF(left, top, scale.width, height * len(lanes))

        self._paint_axis(painter, scale, area, detail["session"]["running"])
        gap = 4 if height >= line + 6 else 1.5
        for number, row in enumerate(lanes):
            track = QRectF(left, top + number * height, scale.width, height - gap)
            painter.setPen(QColor(colours.muted))
            name = QRectF(_MARGIN, track.center().y() - line / 2, left - _MARGIN, line)
            painter.drawText(name, _LEFT, row.name)
            track.setRight(scale.x(now))
            painter.fillRect(track, theme.tint(colours.muted, 0.07))
            for item in row.spans:
                begins, ends = scale.x(item["start_at"]), scale.x(min(item["end_at"] or now, now))
                box = QRectF(begins, track.top(), max(2.0, ends - begins - 1), track.height())
                self._boxes.append((box, item))
                self._paint_span(painter, box, item, detail)

        painter.setPen(QPen(QColor(colours.text), 1.5))
        painter.drawLine(QLineF(scale.x(now), top - 2, scale.x(now), area.bottom() + 1))
        heading = QRectF(_MARGIN, 4, self.width() - 2 * _MARGIN, line + 2)
        if deadline and due is not None:
            taken = self._paint_deadline(painter, scale, area, heading, deadline, due)
            heading.setRight(heading.right() - taken - 16)
        painter.setPen(QColor(colours.text))
        painter.drawText(heading, _LEFT, _elided(painter, self.caption(), heading.width()))

    def _paint_axis(self, painter: QPainter, scale: Scale, area: QRectF, running: bool) -> None:
        colours, metrics = theme.current(), painter.fontMetrics()
        baseline = area.bottom() + metrics.ascent() + 2
        words = f"{'now' if running else 'ended'} · {span(round(scale.now - scale.start))}"
        width = metrics.horizontalAdvance(words)
        words_at = min(scale.x(scale.now) - width / 2, area.right() - width)
        painter.setPen(QColor(colours.text))
        painter.drawText(QPointF(words_at, baseline), words)
        for seconds in scale.ticks(metrics.horizontalAdvance("00m 00s") * 1.7):
            x, text = scale.x(scale.start + seconds), span(seconds)
            painter.setPen(theme.tint(colours.border, 0.8))
            painter.drawLine(QLineF(x, area.top(), x, area.bottom()))
            half = metrics.horizontalAdvance(text) / 2
            if x + half + 10 < words_at:
                painter.setPen(QColor(colours.muted))
                painter.drawText(QPointF(x - half, baseline), text)

    def _paint_span(self, painter: QPainter, box: QRectF, item: SpanRow, detail: Detail) -> None:
        colours, kind, state = theme.current(), item["kind"], detail["session"]["state"]
        going = item["end_at"] is None
        colour = {
            "model": colours.accent,
            "tool": colours.good,
            "subagent": colours.accent,
            "ask": colours.asking,
            "retry": colours.warning,
            "silence": colours.danger if going and state == "stalled" else colours.muted,
        }[kind]
        if going and state == "unknown":  # it may have ended since contact was lost
            colour = colours.muted
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(QColor(colours.surface))
        painter.drawRoundedRect(box, 3, 3)
        hatched = kind in ("silence", "retry")
        if hatched:
            painter.setBrush(QBrush(theme.tint(colour, 0.35), Qt.BrushStyle.BDiagPattern))
            painter.drawRoundedRect(box, 3, 3)
        chosen = _identity(item) == self._chosen
        painter.setPen(QColor(colours.text) if chosen else theme.tint(colour, 0.6))
        painter.setBrush(theme.tint(colour, 0.07 if hatched else 0.24))
        painter.drawRoundedRect(box.adjusted(0.5, 0.5, -0.5, -0.5), 3, 3)

        if box.width() < 44 or box.height() < painter.fontMetrics().height() - 4:
            return
        text = one_line(item["label"], 160) or _KINDS[kind].lower()
        if kind == "silence":
            text = f"silent {span(round((item['end_at'] or self._now()) - item['start_at']))}"
        painter.setPen(QColor(colours.text))
        inside = box.adjusted(5, -4, -3, 4)
        painter.drawText(inside, _LEFT, _elided(painter, text, inside.width()))

    def _paint_deadline(
        self,
        painter: QPainter,
        scale: Scale,
        area: QRectF,
        heading: QRectF,
        deadline: DeadlineRow,
        due: float,
    ) -> float:
        """Returns how much of the heading its words took."""
        colours, remaining = theme.current(), due - scale.now
        colour = QColor(colours.muted)
        if remaining < 60 and not deadline["paused"]:
            colour = QColor(colours.danger if remaining < 0 else colours.warning)
        x, now_x = scale.x(due), scale.x(scale.now)
        if remaining < 0:
            late = QRectF(x, area.top(), now_x - x, area.height())
            painter.fillRect(late, theme.tint(colour, 0.08))
        else:
            y, middle = area.center().y() - 1, (now_x + x) / 2
            painter.setPen(QPen(theme.tint(colour, 0.6), 1, Qt.PenStyle.DotLine))
            painter.drawLine(QLineF(now_x, y, x, y))
            if scale.squeezed:  # the usual mark for a break in an axis
                painter.fillRect(QRectF(middle - 6, y - 3, 12, 6), QColor(colours.surface))
                painter.setPen(colour)
                for stroke in (middle - 2.5, middle + 2.5):
                    painter.drawLine(QLineF(stroke - 2, y + 5, stroke + 2, y - 5))
        painter.setPen(QPen(colour, 1.5, Qt.PenStyle.DashLine))
        painter.drawLine(QLineF(x, area.top() - 2, x, area.bottom()))
        words = f"{describe_deadline(deadline, remaining)} · {describe_limit(deadline)}"
        words = _elided(painter, words, heading.width() * 0.65)
        painter.drawText(
            heading, Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter, words
        )
        return painter.fontMetrics().horizontalAdvance(words)


def _identity(item: SpanRow) -> tuple[str, float, str]:
    return item["kind"], item["start_at"], item["label"]


def _elided(painter: QPainter, text: str, width: float) -> str:
    return painter.fontMetrics().elidedText(text, Qt.TextElideMode.ElideRight, int(width))
