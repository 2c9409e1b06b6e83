"""Open and close asks."""

from dataclasses import replace
from hashlib import sha256

from unstick._core.model.asks import Ask, Option, Question, Reply
from unstick._core.model.size_caps import (
    MAX_ASKS,
    MAX_CLOSED_ASKS,
    MAX_COMMAND,
    MAX_DIFF,
    MAX_LABEL,
    MAX_PATTERNS,
)
from unstick._core.model.state import ClosedAsk, PendingAsk, Server, Session, State
from unstick._core.text import clip
from unstick._core.update.timeline import span_row

_SUBJECT = ("command", "paths", "directory", "diff", "plan", "questions", "sandbox", "reserved")
_SHOWN = (
    *_SUBJECT, "session", "kind", "permission", "patterns", "detail", "reason", "title",
    "always", "always_scope", "truncated", "choices",
)  # fmt: skip


def open_ask(state: State, server: Server, session: Session, ask: Ask, now: float) -> None:
    if known := state.asks.get(ask.id):
        if known.ask.session != ask.session:
            server.skipped += 1
        elif _supersedes(ask := _bounded(ask), known.ask):
            known.ask, known.digest = replace(ask, at=known.ask.at), _digest(ask)
            known.refused, known.error = False, ""
            state.changed.add(session.id)
        return
    if len(state.asks) >= MAX_ASKS:
        state.overflow = f"more than {MAX_ASKS:,} asks are pending; the newest are not shown"
        return
    at = ask.at
    if at is None:
        call = session.turn.calls.get(ask.call or "") if session.turn else None
        at = call.started if call else now
    state.closed_asks.pop(ask.id, None)
    ask = _bounded(ask)
    pending = PendingAsk(ask, min(at, now), now, server.id, _digest(ask))
    state.asks[ask.id] = session.asks[ask.id] = pending
    state.changed.add(session.id)


def expire(state: State, session: Session, now: float) -> None:
    """An ask ends with its turn or its call, whatever the server still lists."""
    for pending in list(session.asks.values()):
        if is_over(session, pending.ask, pending.at):
            close_ask(state, pending.ask.id, now, answered=False)


def is_over(session: Session, ask: Ask, raised_at: float | None) -> bool:
    if ask.standalone:
        return False
    # Two processes write their calls into one history, which then says nothing of either's asks.
    return not session.turn or (not session.also_on and session.has_returned(ask.call, raised_at))


def close_ask(
    state: State, ask_id: str, now: float, *, answered: bool, reply: Reply | None = None
) -> None:
    if answered or ask_id not in state.closed_asks:
        state.closed_asks[ask_id] = ClosedAsk(now, answered, reply)
    if len(state.closed_asks) > MAX_CLOSED_ASKS:
        del state.closed_asks[next(iter(state.closed_asks))]
    if pending := state.asks.pop(ask_id, None):
        session = state.sessions[pending.ask.session]
        del session.asks[ask_id]
        state.changed.add(session.id)
        if (turn := session.turn) and pending.ask.blocks:
            turn.progress_at = now  # waiting for a person was not silence
            for call in turn.calls.values():
                call.progress_at = now
            label = pending.ask.command or pending.ask.permission or "question"
            turn.timeline.spans.append(span_row("ask", label, pending.at, now))


def _supersedes(new: Ask, known: Ask) -> bool:
    """A stand-in gives way to the real ask, and any ask to news of what it is about."""
    if new.truncated != known.truncated and (known.truncated or new.terminal_only):
        return known.truncated
    return any((value := getattr(new, name)) and value != getattr(known, name) for name in _SUBJECT)


def _digest(ask: Ask) -> str:
    digest = sha256()
    for name in _SHOWN:
        value = getattr(ask, name)
        text = (value if isinstance(value, str) else repr(value)).encode(errors="surrogatepass")
        digest.update(b"%d:%b" % (len(text), text))
    return digest.hexdigest()[:32]


def _bounded(ask: Ask) -> Ask:
    always = () if ask.reserved else ask.always
    lists = (ask.patterns, always, ask.paths)
    texts = [ask.command, ask.detail, ask.sandbox, ask.directory]
    texts += (text for each in lists for text in each[:MAX_PATTERNS])
    too_long = (
        any(len(text) > MAX_COMMAND for text in texts)
        or max(map(len, lists)) > MAX_PATTERNS
        or max(len(ask.diff), len(ask.plan)) > MAX_DIFF
    )
    return replace(
        ask,
        permission=clip(ask.permission, MAX_LABEL),
        patterns=tuple(clip(text, MAX_COMMAND) for text in ask.patterns[:MAX_PATTERNS]),
        always=tuple(clip(text, MAX_COMMAND) for text in always[:MAX_PATTERNS]),
        command=clip(ask.command, MAX_COMMAND),
        diff=clip(ask.diff, MAX_DIFF),
        paths=tuple(clip(text, MAX_COMMAND) for text in ask.paths[:MAX_PATTERNS]),
        directory=clip(ask.directory, MAX_COMMAND),
        plan=clip(ask.plan, MAX_DIFF),
        sandbox=clip(ask.sandbox, MAX_COMMAND),
        reserved=clip(ask.reserved, MAX_LABEL),
        reason=clip(ask.reason, MAX_LABEL),
        title=clip(ask.title, MAX_LABEL),
        detail=clip(ask.detail, MAX_COMMAND),
        questions=tuple(map(_bounded_question, ask.questions[:MAX_PATTERNS])),
        choices=_bounded_options(ask.choices),
        truncated=ask.truncated or too_long,
    )


def _bounded_question(question: Question) -> Question:
    return replace(
        question,
        text=clip(question.text, MAX_COMMAND),
        header=clip(question.header, MAX_LABEL),
        options=_bounded_options(question.options),
    )


def _bounded_options(options: tuple[Option, ...]) -> tuple[Option, ...]:
    return tuple(
        Option(clip(option.label, MAX_COMMAND), clip(option.description, MAX_LABEL))
        for option in options[:MAX_PATTERNS]
    )
