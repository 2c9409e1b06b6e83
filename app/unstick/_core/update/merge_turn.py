"""Merge a poll's account of a running turn into the stream's, whose finer knowledge is kept.

Each field of `Turn` is named by a rule here or in `STREAMS_OWN`, and a test holds that.
"""

from collections.abc import Callable
from dataclasses import dataclass

from unstick._core.model import events as e
from unstick._core.model.config import Limits
from unstick._core.model.size_caps import SAME_MOMENT
from unstick._core.model.state import Session
from unstick._core.model.turn import Turn
from unstick._core.update import calls, turns


@dataclass(frozen=True, slots=True)
class Merge:
    session: Session
    live: Turn
    teller: Session  # made from the poll's replay alone
    told: Turn
    limits: Limits
    now: float

    def advance(self, event: e.SessionEvent) -> bool:
        return turns.advance(self.session, event, self.limits, self.now)


def merge(both: Merge) -> bool:
    """True if the stream had missed something."""
    found = [rule(both) for rule in RULES]
    return any(found)


def is_later_step(told: Turn, live: Turn) -> bool:
    stamp = live.step.stamp
    same = stamp is not None and abs(told.step.started - stamp) <= SAME_MOMENT
    return not same and told.step.started > live.step.started + SAME_MOMENT


def _beginning(both: Merge) -> bool:
    """A stream that was joined in mid-turn knows nothing of what came before."""
    live, told = both.live, both.told
    joined = told.started < live.started - SAME_MOMENT or told.step.number > live.step.number
    if joined and not live.read:
        live.started = min(live.started, told.started)
        live.trail, live.timeline.spans = told.trail, told.timeline.spans
        live.sent_back_at = told.sent_back_at
        live.step.number = max(live.step.number, told.step.number)
        if live.step.stamp is None:
            live.step.started, live.step.stamp = told.step.started, told.step.stamp
            live.timeline.model_since = told.timeline.model_since
            live.progress_at = live.progress_at if live.step.doing else told.progress_at
    live.read = True
    return False


def _step(both: Merge) -> bool:
    session, live, told, returned = both.session, both.live, both.told, both.teller.returned
    missed = False
    for call_id in live.calls.keys() & returned.keys():
        ended = e.CallEnded(session.id, call_id, at=min(returned[call_id], both.now))
        missed |= both.advance(ended)
    unseen_calls = returned.keys() - session.returned.keys()
    if is_later_step(told, live) or (unseen_calls and told.step.started > live.step.started):
        number = max(told.step.number, live.step.number + 1)
        missed |= both.advance(e.StepStarted(session.id, told.step.started, number))
        # A replay has only the last few calls, so it would cut a long loop's count short.
        if not (live.trail.loop() and told.trail.loop()):
            live.trail = told.trail
    return missed


def _calls(both: Merge) -> bool:
    live, missed = both.live, False
    for call in both.told.calls.values():
        if known := live.calls.get(call.id):
            if call.output:
                calls.see_output(both.session, known, call.output, both.now)
            if not known.tool:  # so far only a plugin has spoken of it
                call.timer, call.wait = known.timer or call.timer, known.wait
                live.calls[call.id] = known = call
            known.timer, known.child = known.timer or call.timer, known.child or call.child
            known.pid = known.pid or call.pid
        elif not both.session.has_returned(call.id, call.started):
            live.calls[call.id], live.timeline.model_since = call, None
            live.progress_at = max(live.progress_at, min(call.started, both.now))
            missed = True
    return missed


def _retry(both: Merge) -> bool:
    retry, unknown = both.told.retry, both.live.retry is None
    if not retry or retry.next_at <= both.now:
        return False
    both.advance(retry)
    return unknown


def _details(both: Merge) -> bool:
    live, told = both.live, both.told
    if told.phase:
        both.advance(told.phase)
    live.timers = told.timers
    live.words = live.words if live.last_words else told.words
    live.unseen_until = max(live.unseen_until, told.unseen_until)
    live.timed_return = max(live.timed_return, min(told.timed_return, both.now))
    live.timed_out |= told.timed_out
    return False


# In order, each with the fields that it merges.
RULES: dict[Callable[[Merge], bool], tuple[str, ...]] = {
    _beginning: ("started", "read", "timeline", "sent_back_at"),
    _step: ("step", "trail"),
    _calls: ("calls", "progress_at"),
    _retry: ("retry",),
    _details: ("phase", "timers", "words", "unseen_until", "timed_return", "timed_out"),
}
# A poll changes none of these while both say that the turn runs.
STREAMS_OWN = ("token", "spent_before", "settled", "continues", "end")
