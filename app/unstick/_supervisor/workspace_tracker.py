"""Follow each session's repository, and what each run changes in it.

A run's starting point is read when it begins, and its changes when it ends, so that later work in
the checkout is not taken for the run's. Both hold the content of files, so they stay in memory.
"""

import asyncio
from contextlib import suppress
from dataclasses import dataclass, field

from unstick._adapters.interface import RuntimeFaultError
from unstick._core.api.backend import BackendError
from unstick._core.api.changes import Changes, no_changes
from unstick._core.api.rows import RepoRow
from unstick._core.model.facts import RepositoryFound, RunChanged
from unstick._core.model.run import Run
from unstick._core.model.state import Session
from unstick._supervisor.acting.lookup import resolve
from unstick._supervisor.context import Context, nap
from unstick._supervisor.servers.pool import ServerPool
from unstick._workspace.found import Checkout, Start, UnreadableError
from unstick._workspace.reader import NoAnswerError, Reader, Stamp, TooSlowError, stamps

LOOK_EVERY = 5.0  # for a change of branch
IN_TIME = 10.0  # a start or end that is read later than this was not seen
MAX_HELD = 12_000_000  # bytes, roughly, for all the runs that have ended

_UNSEEN = (
    "Unstick did not see this run begin. Its start is worked out from git's log and the times of "
    "files, so a file that it changed may show earlier edits too."
)
_OVERTAKEN = (
    "The run changed files before Unstick had read them, so they may show earlier edits too."
)
_SINCE_ENDED = "This is the checkout as it is now. It may have changed since the run ended."


@dataclass(slots=True)
class _Place:
    """What is known of a directory."""

    stamp: Stamp | None = None
    checkout: Checkout | None = None
    problem: str = "it is not in a git repository"


@dataclass(slots=True)
class _Work:
    """One run in one checkout."""

    run: Run
    checkout: str
    start: Start | None = None
    start_seen: bool = False
    started: asyncio.Event = field(default_factory=asyncio.Event)  # `start` is read, or cannot be
    shared_with: dict[str, Run] = field(default_factory=dict)  # by session
    ended: float | None = None  # the end that has been dealt with
    result: Changes | None = None  # at that end

    @property
    def size(self) -> int:
        kept = self.start.uncommitted.values() if self.start else ()
        size = sum(200 + len(each.content or b"") for each in kept if each)
        if result := self.result:
            size += len(result["diff"]) + 500 * len(result["files"]) + 100 * len(result["earlier"])
        return size


class WorkspaceTracker:
    def __init__(self, context: Context, pool: ServerPool) -> None:
        self._context, self._state, self._pool = context, context.state, pool
        self._reader = Reader()
        self._places: dict[str, _Place] = {}  # by directory
        self._work: dict[str, _Work] = {}  # by root session
        self._unanswered: set[str] = set()  # directories to try again in the next round
        self._too_slow: set[str] = set()  # checkouts that are read only when a person asks
        self._noticed: set[str] = set()
        self._news = asyncio.Event()

    def notice(self) -> None:
        """Before a pass: the sessions that changed are looked at after it."""
        if self._state.changed:
            self._noticed |= self._state.changed
            self._news.set()

    async def follow(self) -> None:
        """One round: look at what is noticed as it comes, and then at everything."""
        clock = asyncio.get_running_loop().time
        end = clock() + LOOK_EVERY
        while (left := end - clock()) > 0.001:  # a timer may fire a hair early
            await nap(self._news, left)
            noticed, self._noticed = self._noticed, set()
            await self._look([s for each in noticed if (s := self._state.sessions.get(each))])
        self._unanswered.clear()
        await self._look(list(self._state.sessions.values()), again=True)
        self._forget()
        await self._reader.end_idle()

    async def aclose(self) -> None:
        await self._reader.end_idle(0)

    async def changes(self, prefix: str) -> Changes:
        """Of the session's current or last run. A subagent's are its root's."""
        sessions = self._state.sessions
        try:
            session = self._state.root(sessions[resolve(prefix, sessions, "session")])
        except RuntimeFaultError as error:
            raise BackendError(str(error)) from error
        if staged := self._staged(session):
            return staged
        if not self._is_local(session):
            return no_changes(session.id, "Its files are not known to be on this machine.")
        await self._look([session], again=True)
        try:
            place = self._places.get(session.directory, _Place(problem="it could not be read"))
            if not place.checkout:
                raise UnreadableError(place.problem)
            return await self._changes_of(session)
        except UnreadableError as error:
            return no_changes(
                session.id, f"No changes can be shown for {session.directory}: {error}."
            )

    async def _changes_of(self, session: Session) -> Changes:
        work, run, turn = self._work.get(session.id), session.run, session.last_turn
        if work and work.run is run:
            await work.started.wait()
            if work.result and work.ended == work.run.ended:
                return work.result
        else:
            work = None
        began = run.started if run else turn.started if turn else self._context.now()
        start = (work and work.start) or await self._reader.start(session.directory, began)
        changes = await self._read(session, start, work)
        ended = run.ended if run else turn and turn.ended_at
        if ended and self._context.now() - ended > IN_TIME:
            changes["notes"].append(_SINCE_ENDED)
        return changes

    async def _read(self, session: Session, start: Start, work: _Work | None) -> Changes:
        changes = await self._reader.changes(session.directory, start)
        changes["session_id"] = session.id
        changes["start_seen"] = bool(work and work.start is start and work.start_seen)
        if not changes["start_seen"]:
            changes["notes"].append(_UNSEEN)
        elif start.overtaken:
            changes["notes"].append(_OVERTAKEN)
        if work and work.shared_with:
            changes["shared_with"] = titles = [run.title for run in work.shared_with.values()]
            others = f"“{titles[0]}”" if len(titles) == 1 else f"{len(titles)} other agents"
            changes["notes"].append(
                f"{others} worked in this checkout at the same time. Their changes are here too."
            )
        return changes

    async def _look(self, sessions: list[Session], *, again: bool = False) -> None:
        """`again`: also at the directories that are known."""
        local = {each.directory for each in sessions if self._is_local(each)}
        if wanted := local if again else local.difference(self._places, self._unanswered):
            await self._locate(wanted)
        for session in sessions:
            if self._state.sessions.get(session.id) is not session:  # it has left meanwhile
                continue
            if not self._is_local(session):
                staged, run = self._staged(session), session.run
                remembered = run.repo if run else None  # of a program that ended before this start
                self._tell(session, staged["repo"] if staged else remembered)
                if staged and run and run.ended and run.files is None:
                    self._context.apply(RunChanged(run, staged))
            elif place := self._places.get(session.directory):
                self._tell(session, place.checkout.repo if place.checkout else None)
                root = self._state.root(session)
                if root.run and root.repo and self._is_local(root):
                    self._follow_run(root, root.run, root.repo["checkout"])

    async def _locate(self, directories: set[str]) -> None:
        known = {each: self._places.get(each, _Place()) for each in directories}
        heads = {each: p.checkout.head_file if p.checkout else "" for each, p in known.items()}
        for directory, stamp in (await asyncio.to_thread(stamps, heads)).items():
            try:
                if stamp == known[directory].stamp:
                    self._places.setdefault(directory, known[directory])
                else:
                    checkout = await self._reader.locate(directory) if stamp else None
                    self._places[directory] = _Place(stamp, checkout)
            except NoAnswerError:
                self._unanswered.add(directory)
            except UnreadableError as error:
                self._places[directory] = _Place(stamp, problem=str(error))

    def _tell(self, session: Session, repo: RepoRow | None) -> None:
        if (session.repo, session.repo_of) != (repo, session.directory):
            self._context.apply(RepositoryFound(session.id, session.directory, repo))
            self._context.wake()

    def _follow_run(self, root: Session, run: Run, checkout: str) -> None:
        work, now = self._work.get(root.id), self._context.now()
        if not work or work.run is not run or work.checkout != checkout:
            if run.ended is not None and now - run.ended > IN_TIME:
                return
            work = self._work[root.id] = _Work(run, checkout)
            self._note_sharing(work)
            self._context.spawn("reading a run's start", self._read_start(root, work))
        if run.ended != work.ended:
            work.ended, work.result = run.ended, None
            if run.ended is not None:
                self._context.spawn("reading a run's changes", self._read_end(root, work))

    def _note_sharing(self, work: _Work) -> None:
        for other in self._work.values():
            if other is not work and other.checkout == work.checkout:
                first_end = min(each.run.ended or float("inf") for each in (work, other))
                if max(work.run.started, other.run.started) < first_end:
                    work.shared_with[other.run.session_id] = other.run
                    other.shared_with[work.run.session_id] = work.run

    async def _read_start(self, root: Session, work: _Work) -> None:
        try:
            if work.checkout not in self._too_slow:
                work.start = await self._reader.start(root.directory, work.run.started)
                work.start_seen = self._context.now() - work.run.started <= IN_TIME
        except TooSlowError:
            self._too_slow.add(work.checkout)
        except UnreadableError:
            pass  # a person who asks for the changes is told why
        finally:
            work.started.set()

    async def _read_end(self, root: Session, work: _Work) -> None:
        ended = work.ended
        await work.started.wait()
        with suppress(UnreadableError):
            result = await self._read(root, work.start, work) if work.start else None
            if result and work.run.ended == ended:
                work.result = result
                self._context.apply(RunChanged(work.run, result))
                self._context.wake()

    def _forget(self) -> None:
        sessions = self._state.sessions
        in_use = {each.directory for each in sessions.values()}
        self._places = {each: place for each, place in self._places.items() if each in in_use}
        self._work = {each: work for each, work in self._work.items() if each in sessions}
        room = MAX_HELD
        for work in sorted(self._work.values(), key=lambda each: -(each.ended or 0)):
            if work.ended and (room := room - work.size) < 0:
                work.start = work.result = None

    def _is_local(self, session: Session) -> bool:
        info = self._state.servers[session.server].info
        return bool(info and info.pid) and session.directory.startswith("/")

    def _staged(self, session: Session) -> Changes | None:
        source = self._pool.sources.get(session.family)
        return source.staged_changes(session.id, session.directory) if source else None
