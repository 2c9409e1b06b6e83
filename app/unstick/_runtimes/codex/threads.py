"""Subscribe to the daemon's working threads, and read all that it has loaded.

Only a working thread is joined, and it is left once it is idle, has no goal to go on with and no
command running. Joining is `thread/resume`, which would load a thread that is not loaded; and
Codex keeps a thread, its MCP servers and its write lock for as long as anybody subscribes.
"""

import asyncio
from collections.abc import Iterable
from contextlib import suppress

from unstick._adapters.interface import Emit, RefusedError, RuntimeFaultError, Scope
from unstick._core.model.events import Event, Poll, SessionEvent, SessionSeen
from unstick._runtimes.codex import rollout, schema
from unstick._runtimes.codex.rpc import Rpc
from unstick._runtimes.codex.schema import Json, Page, Turn
from unstick._runtimes.codex.translation.translator import Translator
from unstick._runtimes.codex.translation.watched import Watched

_PAUSES = (0.05, 0.1, 0.25, 0.5, 1, 1)  # between tries, while Codex catches up with itself


class Threads:
    def __init__(
        self, rpc: Rpc, translator: Translator, emit: Emit, *, brief: bool, local: bool
    ) -> None:
        """`brief`: join without the turn so far, because that was too large once.

        `local`: the daemon's files are on this machine.
        """
        self.local = local
        self._rpc = rpc
        self._translator = translator
        self._emit = emit
        self._view = "summary" if brief else "full"
        self._joining: dict[str, asyncio.Task[None]] = {}
        self._told: dict[str, int] = {}  # for idle threads, the `updatedAt` that was read
        self._missing: set[str] = set()  # threads whose request did not come by the last poll

    def follow(self, name: str) -> None:
        """Join a thread that has begun to work, without holding up the stream."""
        watched = self._translator.threads.get(name)
        if watched and (watched.joined or watched.thread.ephemeral):
            return
        if name in self._translator.active and name not in self._joining:
            self._told.pop(name, None)
            task = self._joining[name] = asyncio.create_task(self._keep_trying(name))
            task.add_done_callback(lambda _: self._joining.pop(name))

    async def aclose(self) -> None:
        tasks = list(self._joining.values())
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    async def describe(self, name: str) -> Watched:
        await self._rpc.call(
            "thread/read",
            {"threadId": name},
            schema.ThreadResult,
            lambda result: self._translator.describe(result.thread),
        )
        return self._known(name)

    async def refresh(self, name: str) -> Watched:
        """Read one thread afresh, joining it if it works."""
        watched = await self.describe(name)
        if not watched.thread.ephemeral:
            await self._bring_up_to_date(watched)
        return watched

    async def commands(self, watched: Watched) -> list[schema.Terminal]:
        """The commands that Codex is running for a thread. Corrects what is known of them."""

        def compare(listed: Page[schema.Terminal]) -> None:
            of_turn = watched.running.calls if watched.running else ()
            busy = watched.running or watched.thread.status.active
            self.tell(watched.detached.compare(listed.data, of_turn if busy else None))

        if watched.thread.status.type == "notLoaded":
            compare(Page([]))
            return []
        method, params = "thread/backgroundTerminals/list", {"threadId": watched.thread.id}
        return (await self._rpc.call(method, params, Page[schema.Terminal], compare)).data

    def tell(self, events: Iterable[Event]) -> None:
        for event in events:
            self._emit(event)

    async def join(self, name: str) -> schema.Resumed:
        def joined(result: schema.Resumed) -> None:
            watched = self._translator.describe(result.thread)
            if not watched.joined:
                watched.joined = True
                watched.requests.clear()  # Codex now sends again those that still stand
                for turn in result.initial_turns_page.data:
                    # How it ended, or when its limit lifts, is for `_read_last_turn` to find.
                    later = turn.cut_short or (turn.error and turn.error.is_usage_limit)
                    if not later and not watched.has_ended(turn):
                        self.tell(self._translator.catch_up(watched, turn))

        page = {"limit": 1, "itemsView": self._view}
        params = {"threadId": name, "excludeTurns": True, "initialTurnsPage": page}
        return await self._rpc.call("thread/resume", params, schema.Resumed, joined)

    async def read_all(self, scope: Scope) -> dict[str, str]:
        """Refresh every thread. Returns why, for each that could not be read."""
        loaded = (await self._rpc.call("thread/loaded/list", {}, Page[str])).data
        names = dict.fromkeys([*loaded, *scope.running])
        for name in self._translator.threads.keys() - names.keys() - self._translator.active:
            gone = self._translator.threads[name]
            if gone.turn and not gone.thread.parent_thread_id:  # no terminal holds it any more
                self._emit(SessionSeen(name, clients=(), closed=True))
            gone.thread.status = schema.Status(type="notLoaded")
            self.tell(gone.detached.compare([], None))
            self._translator.forget(name)
            self._told.pop(name, None)
        problems: dict[str, str] = {}
        for name in names:
            try:
                await self._check_commands(await self.refresh(name))
            except RefusedError as error:
                if name in loaded and name not in self._joining:
                    problems[name] = str(error)
        # One more answer, so that the requests sent again on joining have arrived before it.
        await self._rpc.call("thread/loaded/list", {"limit": 1}, Page[str])
        await self._await_requests()
        self.tell(self._translator.plans_taken_elsewhere())
        return problems

    async def _await_requests(self) -> None:
        """A request comes a moment after the status that tells of it."""

        def missing() -> set[str]:
            return {n for n, w in self._translator.threads.items() if w.request_is_missing}

        for pause in _PAUSES:
            if missing() <= self._missing:
                break
            await asyncio.sleep(pause)
        self._missing = missing()

    def poll(self, problems: dict[str, str]) -> Poll:
        known = self._translator.threads
        behind = {n for n, w in known.items() if w.running and not w.joined}
        unread = frozenset({*problems, *self._joining, *behind})
        told = {n: w for n, w in known.items() if w.turn and n not in unread}
        sessions: dict[str, list[SessionEvent]] = {n: w.summary() for n, w in told.items()}
        asks = [ask for watched in told.values() for ask in watched.asks()]
        return Poll(sessions, unread, asks, unread, next(iter(problems.values()), ""))

    async def _keep_trying(self, name: str) -> None:
        for pause in _PAUSES:
            try:
                # Every moment counts here: Codex does not repeat an early error to a latecomer.
                watched = self._translator.threads.get(name) or await self.describe(name)
                if not watched.thread.ephemeral:
                    await self._bring_up_to_date(watched)
            except RuntimeFaultError:
                await asyncio.sleep(pause)  # if it never works, the next poll says why
                continue
            if watched.joined or watched.thread.ephemeral or name not in self._translator.active:
                return

    async def _bring_up_to_date(self, watched: Watched) -> None:
        name = watched.thread.id
        if (watched.thread.status.active or watched.has_more_to_tell) and not watched.joined:
            if not watched.past_is_read:
                await self._read_spending(watched)
            await self.join(name)
        if watched.thread.status.active:
            return
        if watched.running or self._told.get(name) != watched.thread.updated_at:
            await self._read_last_turn(watched)
        wanted = watched.running or watched.thread.status.active or watched.has_more_to_tell
        if watched.joined and not wanted:
            watched.joined = False
            await self._rpc.call("thread/unsubscribe", {"threadId": name}, Json)
            self.follow(name)  # it may have started again meanwhile

    async def _check_commands(self, watched: Watched) -> None:
        path = watched.thread.path if self.local else None
        unheard = watched.unheard_commands() if path else set()
        if not (watched.turn and (watched.detached.stale or watched.detached.calls or unheard)):
            return
        with suppress(RefusedError):  # it was unloaded meanwhile
            running = await self.commands(watched)
            if watched.has_more_to_tell and not watched.joined:
                await self.join(watched.thread.id)
            for each in running:
                if path and each.item_id in watched.unheard_commands():
                    printed = await asyncio.to_thread(rollout.printed_by, path, each.process_id)
                    if printed is not None:
                        self.tell(watched.recall(each.item_id, printed))

    async def _read_spending(self, watched: Watched) -> None:
        if self.local and watched.thread.path:
            watched.meter, resets = await asyncio.to_thread(rollout.spending, watched.thread.path)
            watched.limit_resets, watched.past_is_read = resets or watched.limit_resets, True

    async def _read_last_turn(self, watched: Watched) -> None:
        name, updated = watched.thread.id, watched.thread.updated_at
        try:
            turns = await self._last_turn(watched)
        except RefusedError:
            if watched.turn or watched.thread.preview:
                raise
            return  # a thread has no history until its first prompt
        for turn in turns:
            known = watched.turn
            await self._read_spending(watched)
            if watched.has_ended(turn):
                self._emit(watched.total())  # its last step may have ended while joining
                continue
            params = {"threadId": name, "turnId": turn.id, "limit": 6, "sortDirection": "desc"}
            last = await self._rpc.call("thread/items/list", params, Page[schema.ItemEntry])
            turn.items = [entry.item for entry in reversed(last.data)]
            with suppress(RefusedError):  # first, or the session would be idle for a moment
                await self.commands(watched)
            if watched.thread.status.active or turn.status == "inProgress":
                return  # it has started again, or its end is not yet on disk
            if watched.turn is known and not watched.has_ended(turn):
                self.tell(self._translator.catch_up(watched, turn))
        self._told[name] = updated

    async def _last_turn(self, watched: Watched) -> list[Turn]:
        """Codex 0.177 calls a thread idle a moment before the end of its turn is on disk."""
        params = {"threadId": watched.thread.id, "limit": 1, "itemsView": "notLoaded"}
        for pause in _PAUSES:
            turns = (await self._rpc.call("thread/turns/list", params, Page[Turn])).data
            if watched.thread.status.type == "notLoaded" or not any(t.cut_short for t in turns):
                break
            await asyncio.sleep(pause)
        return turns

    def _known(self, name: str) -> Watched:
        if watched := self._translator.threads.get(name):
            return watched
        raise RefusedError("Codex no longer has this session")
