"""Note a turn's progress, and draw what it did on its timeline."""

from unstick._core.api.rows import SpanKind, SpanRow
from unstick._core.model.events import CallKind
from unstick._core.model.turn import Call, Turn
from unstick._core.text import clip

SILENCE = 10.0  # a gap in progress at least this long is drawn


def span_row(kind: SpanKind, label: str, start: float, end: float | None) -> SpanRow:
    return {"kind": kind, "label": clip(label, 200), "start_at": start, "end_at": end}


def call_span(call: Call, end: float | None) -> SpanRow:
    kind: SpanKind = "subagent" if call.kind is CallKind.SUBAGENT else "tool"
    return span_row(kind, call.label, call.started, end)


def note_progress(turn: Turn, when: float) -> None:
    if when > turn.progress_at:
        if when - turn.progress_at >= SILENCE and not turn.retry and not turn.only_waits:
            turn.timeline.spans.append(span_row("silence", "silent", turn.progress_at, when))
        turn.progress_at = when


def close_model_span(turn: Turn, when: float) -> None:
    if (since := turn.timeline.model_since) is not None:
        turn.timeline.spans.append(span_row("model", "model", since, max(when, since)))
        turn.timeline.model_since = None
