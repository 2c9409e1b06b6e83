"""Away: when it begins and ends, what it changes in the config, and keeping the machine awake."""

from dataclasses import astuple, replace

from unstick._adapters.interface import RefusedError
from unstick._core.api.requests import GoAway, Result
from unstick._core.api.rows import Awake, AwayPlanRow, AwayRow
from unstick._core.model.config import Config, Policy
from unstick._core.model.run import Absence
from unstick._core.model.size_caps import MAX_TOTAL
from unstick._core.model.state import State
from unstick._core.text import span
from unstick._platform.idle_sleep import WakeLock
from unstick._store.values import MAX_DURATION
from unstick._supervisor.config_watcher import ConfigWatcher, Overlay
from unstick._supervisor.context import Context
from unstick._supervisor.journal_writer import JournalWriter

LINGER = 60.0  # an idle machine sleeps the moment it may, and the next run may be about to start


class Away:
    def __init__(self, context: Context, writer: JournalWriter, config: ConfigWatcher) -> None:
        self._context, self._writer, self._config = context, writer, config
        self._absence: Absence | None = None
        self._lock: WakeLock | None = None
        self._worked_at = 0.0

    @property
    def row(self) -> AwayRow | None:
        if not (absence := self._absence):
            return None
        return {"since_at": absence.since, "until_at": absence.until, "awake": self._awake}

    @property
    def plan(self) -> AwayPlanRow:
        return _plan(self._config.file)

    def resume(self, absence: Absence | None) -> None:
        """Take up the absence that the journal kept. One that ran out meanwhile never applies."""
        if not absence or absence.over:
            return
        self._absence, self._worked_at = absence, self._context.now()
        self.tend()
        if self._absence:
            self._config.start_under(_overlay(absence))

    def begin(self, request: GoAway, actor: str) -> Result:
        now, until, budget = self._context.now(), request.until, request.budget
        if until is not None and not now < until <= now + MAX_DURATION:
            raise RefusedError("the time to come back must be in the future, and within a year")
        if budget and (not all(0 <= n < MAX_TOTAL for n in astuple(budget)) or budget.repeats == 1):
            raise RefusedError(
                "a budget must be a number from 0 up, and repeats must be 0, or 2 or more"
            )
        self._absence = Absence(self._absence.since if self._absence else now, until, budget)
        self._worked_at = now  # so the system is asked while the person can still read its answer
        self._writer.save_absence(self._absence)
        enforced = self._config.lay_over(_overlay(self._absence), actor)
        config = self._context.state.config
        how_long = f"for {span(until - now)}" if until else "until you are back"
        enforced = enforced or f"Enforcement is {'on' if config.enforce else 'off'}."
        message = f"Away {how_long}. The policy is {config.asks.policy}. {enforced}"
        self._writer.note("away", actor, None, message)
        return Result(True, message)

    def end(self, actor: str) -> Result:
        if not (absence := self._absence):
            return Result(True, "Away was not on.")
        now, self._absence = self._context.now(), None
        self.let_sleep()
        ended = min(now, absence.until or now)
        self._writer.save_absence(replace(absence, until=ended, over=True))
        message = f"Away is over, after {span(ended - absence.since)}."
        self._writer.note("back", actor, None, message)
        return Result(True, f"{message} {self._config.lay_over(None, actor)}".strip())

    def tend(self) -> None:
        """End it when it is due. Until then, keep the machine awake while there is work."""
        if not self._absence:
            return
        now = self._context.now()
        if self._absence.until and self._absence.until <= now:
            self.end("away")
            return
        if now - self._worked_at >= LINGER / 2 and _has_work(self._context.state):
            self._worked_at = now
        if now - self._worked_at < LINGER:
            self._lock = self._lock or WakeLock()
        elif self._lock and self._lock.granted:
            self.let_sleep()

    def let_sleep(self) -> None:
        if self._lock:
            self._lock.release()
        self._lock = None

    @property
    def _awake(self) -> Awake | None:
        if not self._lock:
            return "not_needed"
        if self._lock.granted is None:
            return None
        return "held" if self._lock.granted else "unavailable"


def _plan(config: Config) -> AwayPlanRow:
    away, phone, limits = config.away, config.phone, config.limits
    phone_matters = phone.set_up and (phone.allow or away.policy is Policy.ALLOW)
    return {
        "enforce": away.enforce,
        "policy": away.policy.value,
        "ask_wait_s": away.ask_wait if phone_matters else 0,
        "renew": limits.renew,
        "stall_s": limits.stall,
        "step_s": limits.step,
        "subagent_s": limits.subagent,
        "turn_s": limits.turn,
        "repeats": away.repeats,
    }


def _overlay(absence: Absence) -> Overlay:
    def amend(config: Config) -> Config:
        return replace(
            config,
            enforce=config.enforce or config.away.enforce,
            asks=replace(config.asks, policy=config.away.policy, wait=_plan(config)["ask_wait_s"]),
            budget=absence.budget or config.budget,
        )

    return Overlay(absence, amend)


def _has_work(state: State) -> bool:
    """A server or watcher that was left running on purpose is no reason to stay awake."""
    for session in state.sessions.values():
        if not state.servers[session.server].in_contact:
            continue
        if session.turn or (session.run and session.run.ended is None):
            return True
        if any(not call.meant for call in session.detached.values()):
            return True
    return False
