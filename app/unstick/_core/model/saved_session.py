"""What only Unstick knows of a session. The journal stores it, so it outlives a crash.

These field names are a stored format: add fields with defaults, and rename none.
"""

from dataclasses import dataclass, replace
from enum import StrEnum

from unstick._core.model.config import Policy
from unstick._core.model.size_caps import MAX_PAUSES


@dataclass(frozen=True, slots=True)
class ExtraTime:
    """Clocks that were running `at` run out no sooner than `until`: an extension, or grace.

    It names a time and not a deadline, so it needs no step or call id to outlive a restart.
    """

    at: float
    until: float | None  # None: no limit
    lifts_turn: bool = True


class AfterStop(StrEnum):
    REST = "rest"
    RETRY = "retry"
    FAIL = "fail"


@dataclass(frozen=True, slots=True)
class Stop:
    """Unstick has ended the turn, or is about to: why, and what follows."""

    at: float
    reason: str
    then: AfterStop = AfterStop.REST
    rejected_in_step: int | None = None  # not a cancel but a reject, which may not end the turn
    actor: str = ""  # as in the journal
    at_rest: bool = False  # it came between two turns, or when only subagents were at work
    advice: str = ""  # for its model: what held it up, and what to do instead
    settings: tuple[str, ...] = ()  # those that `reason` names in brackets


@dataclass(frozen=True, slots=True)
class Aside:
    """Needs that a person has put aside, by name, each with what tells it from another."""

    at: float
    needs: dict[str, str]
    until: float | None = None


@dataclass(frozen=True, slots=True)
class SavedSession:
    policy: Policy | None = None
    reprieves: tuple[ExtraTime, ...] = ()  # the stored name for extra time
    pauses: tuple[tuple[float, float], ...] = ()
    paused_since: float | None = None
    spared_at: float | None = None  # when a descendant was cancelled in its place
    prompted_at: float | None = None  # by the person; Unstick's own retries do not move it
    turn_at: float | None = None  # the start of the turn that is running
    attempt: int = 1
    own_prompt_at: float | None = None  # Unstick has prompted, and the turn is yet to be seen
    stop: Stop | None = None
    same_run_at: float | None = None  # a prompt was sent whose turn gets no fresh budget
    aside: Aside | None = None

    @property
    def worth_storing(self) -> bool:
        return replace(self, prompted_at=None, turn_at=None) != _BLANK

    def paused_between(self, start: float, now: float) -> float:
        total = sum(max(0.0, end - max(begin, start)) for begin, end in self.pauses)
        if self.paused_since is not None:
            total += max(0.0, now - max(self.paused_since, start))
        return total

    def paused(self, since: float) -> "SavedSession":
        return replace(self, paused_since=max(since, self.pauses[-1][1] if self.pauses else 0))

    def resumed(self, now: float) -> "SavedSession":
        if self.paused_since is None:
            return self
        pauses = [*self.pauses, (self.paused_since, max(now, self.paused_since))]
        if len(pauses) > MAX_PAUSES:
            # Joining the two oldest at the later one's end can only lengthen a deadline.
            (first, first_end), (second, second_end) = pauses[:2]
            pauses[:2] = [(second - (first_end - first), second_end)]
        return replace(self, pauses=tuple(pauses), paused_since=None)

    def with_pause(self, begin: float, end: float) -> "SavedSession":
        return self if self.paused_since is not None else self.paused(begin).resumed(end)

    def with_extra_time(self, new: ExtraTime) -> "SavedSession":
        def outdone(old: ExtraTime) -> bool:
            if old.lifts_turn and not new.lifts_turn:
                return False
            if new.until is None or old.until is None:
                return new.until is None
            return new.until >= old.until + self.paused_between(old.at, new.at)

        return replace(self, reprieves=(*(r for r in self.reprieves if not outdone(r)), new))


_BLANK = SavedSession()
