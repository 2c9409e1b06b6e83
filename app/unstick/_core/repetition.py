"""Whether a session goes round in circles: within its turn, across turns, or by compacting."""

from unstick._core import loops
from unstick._core.model import causes
from unstick._core.model.state import Answers, Session
from unstick._core.model.turn import Turn
from unstick._core.text import span

COMPACTIONS = 3
COMPACTIONS_WITHIN = 300.0


def of_turn(turn: Turn) -> loops.Loop | None:
    """Its loop, once that has gone round often enough to be named."""
    loop = _in_turn(turn)
    return loop if loop and loop.rounds >= loops.NAMED_AT else None


def repeating(session: Session) -> causes.Loop | None:
    """What it repeats, from the second round on."""
    loop, answers = _in_turn(session.turn), _answers(session)
    if loop and loop.rounds >= answers.count:
        cause: causes.Loop = {
            "kind": "loop",
            "of": "call" if loop.what == "calls" else loop.what,
            "what": ", ".join(loop.labels),
            "count": loop.rounds,
        }
        if len(loop.labels) > 1:
            cause["of"] = "cycle"
        return cause
    if answers.count > 1:
        return {"kind": "loop", "of": "answer", "what": answers.words, "count": answers.count}
    return None


def rounds(session: Session) -> int:
    loop = repeating(session)
    return loop["count"] if loop else 0


def named(session: Session, now: float) -> causes.Loop | None:
    if (loop := repeating(session)) and loop["count"] >= loops.NAMED_AT:
        return loop
    if sum(now - at <= COMPACTIONS_WITHIN for at in session.compactions) >= COMPACTIONS:
        within = span(COMPACTIONS_WITHIN)
        return {"kind": "loop", "of": "compaction", "what": within, "count": COMPACTIONS}
    return None


def _in_turn(turn: Turn | None) -> loops.Loop | None:
    return turn.trail.loop(call.fingerprint for call in turn.blocking) if turn else None


def _answers(session: Session) -> Answers:
    """Its latest run of identical answers, while it goes on by itself."""
    turn = session.last_turn
    if not turn or not (turn.resumes or (turn.continues and not turn.end)):
        return Answers()
    moved_on = not turn.end and turn.trail.novelties > session.answers.novelties
    return Answers() if moved_on else session.answers
