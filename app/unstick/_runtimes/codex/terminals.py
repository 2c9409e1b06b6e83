"""Tell of the daemon's terminals: which shows what, and which waits where the daemon cannot see.

A terminal at a start-up dialog has no thread, and a side conversation's thread cannot be joined.
Each is shown as a session of its own with one ask, for as long as it waits.
"""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import PurePath

from unstick._adapters import ask_builders as build
from unstick._adapters.interface import Emit, RefusedError
from unstick._core.model.asks import Ask
from unstick._core.model.events import AskRaised, SessionRemoved, SessionSeen
from unstick._runtimes.codex import schema
from unstick._runtimes.codex.pairing import Pairing, Root, TerminalProgram
from unstick._runtimes.codex.rpc import Rpc
from unstick._runtimes.codex.schema import Page
from unstick._runtimes.codex.translation.asks import ask_id
from unstick._runtimes.codex.translation.items import made_at
from unstick._runtimes.codex.translation.translator import Translator
from unstick._runtimes.codex.translation.watched import Watched

Waiting = tuple[SessionSeen, Ask]

_STARTS_WITHIN = 3.0  # seconds; before that, a terminal with no thread is merely starting
_SURELY_STARTS_WITHIN = 45.0
_ASK_AGAIN_AFTER = 10.0
_LOOK_THERE = "Only Codex's terminal can answer this"


class Terminals:
    def __init__(
        self,
        rpc: Rpc,
        translator: Translator,
        emit: Emit,
        running: Callable[[], Sequence[TerminalProgram]],
    ) -> None:
        self._rpc = rpc
        self._threads = translator.threads
        self._emit = emit
        self._running = running
        self._pairing = Pairing()
        self._prompts: dict[str, str] = {}
        self._dialogs: dict[TerminalProgram, tuple[float, str]] = {}  # when asked, and the title
        self.home = ""  # the daemon's CODEX_HOME, if it is on this machine
        self.waiting: dict[str, Waiting] = {}

    async def look(self) -> None:
        now = time.time()
        self._pair(now)
        threadless = self._pairing.threadless
        self._dialogs = {t: found for t, found in self._dialogs.items() if t in threadless}
        for terminal in threadless:
            asked = self._dialogs.get(terminal, (0, ""))[0]
            if now - terminal.created > _STARTS_WITHIN and now - asked > _ASK_AGAIN_AFTER:
                with suppress(RefusedError):
                    self._dialogs[terminal] = now, await self._dialog_in(terminal.directory)
        roots = self._pair(now)  # one may have opened its thread meanwhile
        found = [self._at_dialog(terminal, roots, now) for terminal in self._pairing.threadless]
        found += [_side_conversation(each) for each in self._threads.values()]
        self._show({each[0].session: each for each in found if each})

    def _pair(self, now: float) -> dict[str, Root]:
        roots = {
            name: Root(made_at(name) or 0, each.thread.cwd, self._prompt(each), _is_foreign(each))
            for name, each in self._threads.items()
            if not (each.thread.parent_thread_id or each.thread.ephemeral)
            and each.thread.status.type != "notLoaded"
        }
        self._prompts = {name: root.prompt for name, root in roots.items()}
        running = [terminal for terminal in self._running() if terminal.home == self.home]
        for name, showing in self._pairing.update(roots, running, now).items():
            watched = self._threads[name]
            if (watched.clients, watched.closed) != (showing.clients, showing.closed):
                watched.clients, watched.closed = showing.clients, showing.closed
                if watched.turn:
                    self._emit(watched.seen())
        return roots

    def _prompt(self, watched: Watched) -> str:
        if watched.turn and not watched.turn.by_agent:
            return watched.turn.id
        return self._prompts.get(watched.thread.id, "")

    async def _dialog_in(self, directory: str) -> str:
        """The dialog that a terminal starting there would show, in the order that it does."""
        account = await self._rpc.call("account/read", {}, schema.Account)
        if account.requires_openai_auth and not account.account:
            return "Sign in to Codex"
        read = await self._rpc.call("config/read", {"cwd": directory}, schema.ConfigResult)
        if not any(PurePath(directory).is_relative_to(p) for p in read.config.projects or ()):
            return "Trust this folder?"
        listed = await self._rpc.call("hooks/list", {"cwds": [directory]}, Page[schema.Hooks])
        statuses = {
            hook.trust_status for each in listed.data for hook in each.hooks if hook.enabled
        }
        return "Hooks need review" if statuses & {"untrusted", "modified"} else ""

    def _at_dialog(
        self, terminal: TerminalProgram, roots: dict[str, Root], now: float
    ) -> Waiting | None:
        title = self._dialogs.get(terminal, (0, ""))[1]
        # It may be showing a thread that it resumed, or that it opened in another directory.
        unaccounted = any(
            terminal.browses
            or not (root.foreign or self._threads[name].clients or root.created < terminal.created)
            for name, root in roots.items()
        )
        overdue = now - terminal.created > _SURELY_STARTS_WITHIN and not terminal.browses
        if unaccounted or not (title or overdue):
            return None
        session = f"codex-terminal-{terminal.pid}-{terminal.created:.0f}"
        ask = build.terminal_only_ask(
            ask_id(session, title),
            session,
            _LOOK_THERE,
            title=title or "Is Codex showing a dialog?",
            detail=f"Codex was started in {terminal.directory} and has not opened a session.",
            at=terminal.created,
            standalone=True,
        )
        seen = SessionSeen(
            session, directory=terminal.directory, title="Starting Codex", clients=(terminal.pid,)
        )
        return seen, ask

    def _show(self, waiting: dict[str, Waiting]) -> None:
        before, self.waiting = self.waiting, waiting
        for name, was in before.items():
            if waiting.get(name) != was:
                self._emit(SessionRemoved(name))
        for name, (seen, ask) in waiting.items():
            if before.get(name) != (seen, ask):
                self._emit(seen)
                self._emit(AskRaised(ask))


def _is_foreign(watched: Watched) -> bool:
    """Not by `originator`: in Codex 0.177 that names the daemon's first client."""
    return bool(watched.thread.thread_source != "user" or watched.thread.source == "exec")


def _side_conversation(watched: Watched) -> Waiting | None:
    thread = watched.thread
    if not (thread.ephemeral and thread.status.active_flags):
        return None
    ask = build.terminal_only_ask(
        ask_id(thread.id, watched.status_changes),
        thread.id,
        _LOOK_THERE,
        detail="a side conversation, which Codex shows to no other client",
        standalone=True,
    )
    return SessionSeen(thread.id, directory=thread.cwd, title="Side conversation"), ask
