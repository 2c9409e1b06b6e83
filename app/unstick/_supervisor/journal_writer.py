"""Keep the journal up to date, and keep going when it cannot be written.

While it cannot, a person's decisions go ahead and wait here for their turn on disk. Automatic
ones are not made at all, because nobody would know of them. Whatever is written is masked first.
"""

import asyncio
from collections import deque
from collections.abc import Callable
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from typing import TypeVar

from unstick._core.api.backend import BackendError
from unstick._core.api.rows import Entry, Report, SpendRow
from unstick._core.model.asks import Ask, Decision
from unstick._core.model.facts import Started
from unstick._core.model.run import Absence, Run
from unstick._core.model.saved_session import SavedSession
from unstick._core.model.size_caps import MAX_COMMAND, MAX_FINISHED, MAX_LABEL
from unstick._core.model.state import Session
from unstick._core.secrets import mask, masked
from unstick._core.text import clip
from unstick._core.update.from_supervisor import take_unsaved
from unstick._store.journal import Journal, JournalError, Record
from unstick._supervisor.context import Context

T = TypeVar("T")

REOPEN_AFTER = 5.0
MAX_UNSAVED = 1_000
LOSS_SHOWN_FOR = 3600.0


class JournalWriter:
    def __init__(self, context: Context, path: Path) -> None:
        self.news: deque[Entry] = deque(maxlen=MAX_UNSAVED)  # for subscribers
        self.superseded = False  # another supervisor has taken over this home
        self.today = SpendRow(cost=0.0, tokens=0, runs=0, runs_without_cost=0, cost_estimated=False)
        self._context = context
        self._path = path
        self._journal: Journal | None = None
        self._fault = ""
        self._reopen_at = 0.0
        self._lost_at = 0.0
        self._open: set[Record] = set()  # begun, and not finished
        self._unsaved: deque[Record] = deque(maxlen=MAX_UNSAVED)
        self._unsaved_runs: dict[str, Run] = {}
        self._unsaved_absence: Absence | None = None
        self._saved: dict[str, SavedSession] = {}
        self._counted_from: float | None = None  # None: a run was saved since `today` was counted

    @property
    def working(self) -> bool:
        return not self._fault and not self.superseded

    def recover(self) -> tuple[list[Record], Absence | None]:
        """Load what the last supervisor left. Returns its decisions that may be undelivered."""
        self.expire()
        self._saved = self._use(Journal.saved_sessions) or {}
        latest = self._use(lambda journal: journal.latest_runs(4 * MAX_FINISHED)) or []
        self._context.apply(Started(self._saved, latest))
        pending = self._use(Journal.pending) or []
        for record in pending:
            if not record.decision:
                self.finish(record, "unknown", "Unstick stopped before it saw the effect")
        decided = [record for record in pending if record.decision]
        self._open.update(decided)
        return decided, self._use(Journal.absence)

    def begin(
        self,
        action: str,
        actor: str,
        session: Session | None,
        detail: str,
        *,
        ask: Ask | None = None,
        decision: Decision | None = None,
    ) -> Record:
        """Write the intent. Its `id` is None if that failed; `finish` then tries again."""
        record = Record(self._context.now(), action, actor, detail=_kept(detail, MAX_COMMAND))
        record.decision = masked(decision)
        if session:
            info = self._context.state.servers[session.server].info
            record.session_id, record.title = clip(session.id, 1000), mask(session.name)
            record.directory, record.runtime = session.directory, info.runtime.name if info else ""
            run = self._context.state.root(session).run
            record.run_id = run.id if run else ""
        if ask:
            record.ask_id, record.permission = ask.id, ask.permission
            if _can_make_a_rule(ask):
                record.command, record.patterns = ask.command, ask.patterns
        self._use(lambda journal: journal.save(record))
        if record.id is not None:
            self._open.add(record)
        return record

    def finish(self, record: Record, outcome: str, result: str = "") -> None:
        record.outcome, record.result = outcome, _kept(result, 2000)
        self._unsaved.append(record)
        self._open.discard(record)
        self.flush()
        self.news.append(record.entry())
        self._context.wake()

    def note(self, action: str, actor: str, session: Session | None, detail: str) -> None:
        self.finish(self.begin(action, actor, session, detail), "done")

    def save_absence(self, absence: Absence) -> None:
        self._unsaved_absence = absence
        self.flush()

    def save_runs(self, *, running_too: bool = False) -> None:
        """Store the runs that changed, and put each crash on record."""
        state = self._context.state
        changed, deaths = take_unsaved(state)
        if running_too:
            changed |= {
                s.run.id: s.run for s in state.sessions.values() if s.run and s.run.ended is None
            }
        self._unsaved_runs |= changed
        for run in deaths:
            record = Record(
                self._context.now(),
                "crash",
                "agent",
                clip(run.session_id, 1000),
                mask(run.title),
                mask(run.reason),
            )
            record.directory, record.runtime = run.directory, run.runtime
            self.finish(record, "failed")
        if changed:
            self.flush()

    def flush(self) -> None:
        def save_all(journal: Journal) -> None:
            while self._unsaved:
                journal.save(self._unsaved[0])
                self._unsaved.popleft()
            for run in list(self._unsaved_runs.values()):
                journal.save_run(masked(run))
                del self._unsaved_runs[run.id]
                self._counted_from = None
            if self._unsaved_absence:
                journal.save_absence(self._unsaved_absence)
                self._unsaved_absence = None

        self._notice_a_loss()
        if self._unsaved or self._unsaved_runs or self._unsaved_absence or self._fault:
            self._use(save_all)

    def save_session(self, session: Session) -> None:
        """Store what is saved of the session, if it has changed."""
        saved, stored = session.saved, self._saved.get(session.id)
        if saved is stored or (stored is None and not saved.worth_storing):
            return
        spent = not session.turn and not (saved.stop or saved.policy or saved.own_prompt_at)
        spent = spent and not saved.aside  # it may be for a command in the background
        keep = saved if saved.worth_storing and not (spent and session.last_turn) else None

        def store(journal: Journal) -> None:
            journal.save_session(clip(session.id, 1000), masked(keep), self._context.now())
            self._saved.pop(session.id, None)
            self._saved.update({session.id: keep} if keep else {})

        if keep or stored:
            self._use(store)

    def expire(self) -> None:
        self._use(lambda journal: journal.expire(self._context.now()))
        state = self._context.state
        in_use = state.sessions.keys() | state.stored.keys()
        self._saved = {
            session: saved for session, saved in self._saved.items() if session in in_use
        }

    def count_today(self) -> None:
        if (midnight := self._midnight()) != self._counted_from:
            self._counted_from = midnight
            self.today = self._use(lambda journal: journal.spent(midnight)) or self.today

    async def history(self, *, search: str, session: str, since: float, limit: int) -> list[Entry]:
        return await self._read(
            lambda j: j.history(search=search, session=session, since=since, limit=limit)
        )

    async def report(self, since: float | None) -> Report:
        self.save_runs(running_too=True)
        now = self._context.now()
        return await self._read(lambda journal: journal.report(since, now))

    async def _read(self, query: Callable[[Journal], T]) -> T:
        """On a thread and a connection of its own, because a full journal takes a second."""

        def read() -> T:
            with closing(Journal(self._path, checked=True)) as journal:
                return query(journal)

        self.flush()
        if self._use(lambda journal: True) is None:
            raise BackendError(self._fault)
        try:
            return await asyncio.to_thread(read)
        except JournalError as error:
            raise BackendError(str(error)) from error

    def _midnight(self) -> float:
        now = datetime.fromtimestamp(self._context.now(), UTC).astimezone()
        return now.replace(hour=0, minute=0, second=0, microsecond=0, tzinfo=None).timestamp()

    def _notice_a_loss(self) -> None:
        """If the file was deleted, start a new one with all that is still in force."""
        state, now = self._context.state, self._context.now()
        if self._lost_at and now - self._lost_at > LOSS_SHOWN_FOR:
            self._context.report("journal lost", "")
        if self._journal is None or self._journal.is_in_place:
            return
        self.close()
        self._lost_at, self._saved = now, {}
        self._context.report(
            "journal lost", f"{self._path} was deleted or replaced; what it held is not in History"
        )
        self._unsaved.extend(self._open.difference(self._unsaved))
        for record in self._unsaved:
            record.id = None  # it would name another entry in the new file
        self._unsaved_runs |= {s.run.id: s.run for s in state.sessions.values() if s.run}
        self._unsaved_absence = state.absence

    def _use(self, work: Callable[[Journal], T]) -> T | None:
        self._notice_a_loss()
        now = self._context.now()
        if self._journal is None and 0 < self._reopen_at - now <= REOPEN_AFTER:
            return None
        try:
            self._journal = self._journal or Journal(self._path)
            result = work(self._journal)
        except JournalError as error:
            self.close()
            self._fault, self._reopen_at = str(error), now + REOPEN_AFTER
            self._context.report(
                "journal", f"{error}. Until then nothing automatic happens; you can still act."
            )
            return None
        self._fault = ""
        self._context.report("journal", "")
        return result

    def close(self) -> None:
        if self._journal:
            self._journal.close()
            self._journal = None


def _kept(text: str, limit: int) -> str:
    """Masked before it is cut, since a cut could leave part of a secret unrecognisable."""
    return clip(mask(text[: limit + MAX_LABEL]), limit)


def _can_make_a_rule(ask: Ask) -> bool:
    """Only if its text is the whole ask, and can be stored as it is."""
    if ask.truncated or ask.beyond_text or ask.reserved:
        return False
    texts = (ask.command, *ask.patterns)
    return sum(map(len, ask.patterns)) <= MAX_COMMAND and masked(texts) == texts
