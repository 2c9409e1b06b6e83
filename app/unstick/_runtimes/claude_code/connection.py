"""Contact with one Claude Code process: through its plugin, or else by its listing."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import psutil

from unstick._adapters.interface import RefusedError, RuntimeFaultError, Scope
from unstick._adapters.reporting.connection import ReporterConnection
from unstick._adapters.reporting.orders import Cancel, HandBack, Message
from unstick._core.api.conversation import Conversation
from unstick._core.model import orders
from unstick._core.model.abilities import Ability, Unavailable
from unstick._core.model.asks import AGENT, Ask
from unstick._core.model.events import (
    CallEnded,
    CallSeen,
    Poll,
    ServerLeaving,
    ServerSeen,
    SessionEvent,
    SessionRemoved,
    SessionSeen,
    TerminalsLocated,
    TurnEnded,
)
from unstick._platform.process_trees import NotItsCommandError, command_tree, end_tree
from unstick._platform.processes import is_alive
from unstick._runtimes.claude_code import asks, manifest
from unstick._runtimes.claude_code.hosts import entrance
from unstick._runtimes.claude_code.line import Line
from unstick._runtimes.claude_code.listing import Listed, listing_file, read_listed
from unstick._runtimes.claude_code.manifest import CLAUDE_CODE, MANIFEST
from unstick._runtimes.claude_code.relay import decision_left
from unstick._runtimes.claude_code.settings import plugin_blocker
from unstick._runtimes.claude_code.shells import Shells, running_commands
from unstick._runtimes.claude_code.start_hook import start_hooks
from unstick._runtimes.claude_code.startup import startup_dialog
from unstick._runtimes.claude_code.transcript.file import Transcript, find_transcript
from unstick._runtimes.claude_code.wire import CancelWaiting, Loop, Request, TeammateAsks

LOOK_EVERY = 1.0
DRAFT_WITHIN = 1.0
_USUAL = (CLAUDE_CODE.lacks[Ability.REPLY], manifest.NOT_STARTED, manifest.NOT_LOADED)
_SLASH = "Claude Code takes no message that begins with /: put a word before it"


class ClaudeCodeConnection(ReporterConnection[Loop]):
    def __init__(
        self, line: Line, config: Path, lines: Callable[[], Sequence[Line]], *, starting: bool
    ) -> None:
        """`lines` are those to all processes, its team's among them.

        `starting`: it waits at a dialog, and has no session yet.
        """
        super().__init__(line, CLAUDE_CODE, second_hand=False)
        self._process, self._config, self._line = line.process, config, line
        self._lines = lines
        self._transcripts: dict[str, Transcript] = {}
        self._sought: dict[str, object] = {}  # by session: its state when its file was not found
        self._shells = Shells(line.process)
        self._roots: set[str] = set()  # the main conversations that were told of
        self._dead: set[str] = set()  # background commands whose end the plugin did not see
        self._listed: Listed | None = None  # what was last told from the listing
        self._startup = startup_dialog(line.process) if starting else None
        self._blocker = ""
        self._first_listed = read_listed(config, line.process.pid)
        if self._first_listed and self._first_listed.kind == "bg":
            line.in_sight = False
            for loop in line.sessions.values():
                loop.clients = []

    async def read(self, scope: Scope) -> Poll:
        if self._line.complete:
            poll = await super().read(scope)
            return replace(
                poll, sessions={key: self._living(told) for key, told in poll.sessions.items()}
            )
        self._find_blocker()
        if listed := self._tell_listing():
            key = listed.session_id
            return Poll({key: listed.account()}, asks=self._teller.open_asks(key))
        if self._startup:
            session, ask = self._startup
            return Poll({session.session: [session]}, asks=[ask])
        raise RuntimeFaultError("Claude Code no longer lists this session")

    async def conversation(
        self, session: orders.SessionRef, before: str | None, limit: int
    ) -> Conversation | None:
        loop = self._line.sessions.get(session.id)
        running = loop.running if loop else bool(self._listed and self._listed.running)
        page = None
        if transcript := await self._transcript(session.id, subagent=bool(session.parent)):
            page = await asyncio.to_thread(transcript.page, before, limit, running=running)
        if page and loop and running and before is None:
            with suppress(TimeoutError, RuntimeFaultError):
                draft = await asyncio.wait_for(super().conversation(session, None, 1), DRAFT_WITHIN)
                page["messages"] += draft["messages"] if draft else []
                page["messages"].sort(key=lambda message: "queued" in message)
        return page

    async def _transcript(self, session: str, *, subagent: bool) -> Transcript | None:
        known = self._transcripts.get(session)
        if known and known.path.exists():  # it moves when the session enters a worktree
            return known
        if found := await asyncio.to_thread(
            find_transcript, self._config, session, subagent=subagent
        ):
            self._transcripts[session] = found
        return found

    async def perform(self, order: orders.Order) -> bool:
        match order:
            case orders.Deliver(session, ask, decision) if decision.actor == AGENT:
                order = orders.HandBack(session, ask)
            case orders.Deliver(_, ask, decision) if request := self._request(ask):
                settle = asks.order_for(request, decision)
                with decision_left(request, settle):
                    return (await self._line.order(settle)).done
            case orders.Prompt(_, text) | orders.Message(_, text) if text.lstrip().startswith("/"):
                raise RefusedError(_SLASH)
            case orders.Cancel():
                return await self._cancel(order)
        return await super().perform(order)

    async def _cancel(self, order: orders.Cancel) -> bool:
        loop, mate = self._line.sessions.get(order.session.id), self._line.teammate
        if loop and loop.unexplained and (hooks := start_hooks(self._process)):
            await self._line.order(CancelWaiting())
            for hook in hooks:
                with suppress(NotItsCommandError):
                    await end_tree(command_tree(hook.pid, self._process.pid))
            return True
        if mate and order.session.parent == mate.lead:  # its note is for the lead
            await super().perform(replace(order, note=""))
            for line in self._lines():
                if order.note and mate.lead in line.sessions:
                    await line.order(Message(mate.lead, order.note))
            return True
        below = [each.id for each in order.below]
        for line, each in self._teammates(order.session.id):
            await line.order(Cancel(each.id, "", tuple(key for key in below if key != each.id)))
        return await super().perform(order)

    def _teammates(self, lead: str) -> list[tuple[Line, Loop]]:
        lines = (line for line in self._lines() if line.teammate and is_alive(line.process))
        return [(line, s) for line in lines for s in line.sessions.values() if s.parent == lead]

    async def _announce_team_asks(self) -> None:
        """A teammate's held ask raises no dialog, so its lead's terminal says how to get one."""
        held = [
            (line, HandBack(mate.id, request.id))
            for lead in self._roots
            for line, mate in self._teammates(lead)
            for request in mate.requests
            if request.for_lead and request.terminal is None
        ]
        with suppress(RefusedError, RuntimeFaultError):
            if held and not (await self._line.order(TeammateAsks())).done:
                line, hand_back = held[0]
                await line.order(hand_back)

    def _request(self, ask: Ask) -> Request | None:
        loop = self._line.sessions.get(ask.session)
        return next((each for each in loop.requests if each.id == ask.id), None) if loop else None

    def _own_ask(self, ask: Ask) -> str | None:
        return ask.id if self._request(ask) else None

    def _asks_of(self, session: Loop) -> list[Ask]:
        # A teammate's ask shows in its lead's terminal. Only the teammate knows what it is about.
        dialog = session.waiting and not session.requests
        if dialog and any(each.requests for _, each in self._teammates(session.id)):
            return []
        return asks.asks_of(session)

    def _ask_inputs(self, session: Loop) -> object:
        return session.requests, session.waiting, bool(session.waiting) and session.running

    def _living(self, events: Sequence[SessionEvent]) -> list[SessionEvent]:
        return [e for e in events if not (isinstance(e, CallSeen) and e.call in self._dead)]

    async def _until_exit(self) -> None:
        listing, was_listed = listing_file(self._config, self._process.pid), False
        if not self._line.complete:
            self._find_blocker()
        while is_alive(self._process):
            was_listed = was_listed or listing.exists()
            if self._line.complete:
                await self._tell_shells()
                await self._tell_outside_news()
                await self._announce_team_asks()
            else:
                self._tell_listing()
            await asyncio.sleep(LOOK_EVERY)
        # The plugin's last report may not have made it, and only a killed process stays listed.
        if self._startup or (was_listed and not listing.exists()):
            self._teller.emit(ServerLeaving())

    def _tell(self, changes: Sequence[tuple[Loop | None, Loop]]) -> None:
        if self._listed:  # its rough times would stand in the way of the plugin's
            self._listed = None
            self._keep_roots(set())
        self._startup = None
        super()._tell(list(map(self._rehomed, changes)))
        self._keep_roots({key for key, loop in self._line.sessions.items() if not loop.parent})

    def _server_seen(self) -> ServerSeen:
        head = self._line.head
        return self._seen(
            head.version,
            manifest.lacks_with_plugin(head.abilities),
            "",
        )

    def _rehomed(self, change: tuple[Loop | None, Loop]) -> tuple[Loop | None, Loop]:
        """Have a session told of afresh if it has moved: its totals then count from zero again.

        That is a subagent that outlives /clear, or a conversation resumed as soon as it has ended.
        """
        old, new = change
        if old is None:
            others = [
                each for each in self._lines() if each is not self._line and new.id in each.sessions
            ]
            moved = bool(
                [each.sessions.pop(new.id) for each in others if not is_alive(each.process)]
            )
        else:
            moved = old.parent != new.parent
        if moved:
            self._teller.tell_session(new.id, [SessionRemoved(new.id)])
        return (None, new) if moved else change

    def _tell_listing(self) -> Listed | None:
        listed = read_listed(self._config, self._process.pid)
        version = listed.version if listed else self._server.version if self._server else ""
        why = self._why_no_plugin(version)
        notice = "" if why in _USUAL else why.reason
        self._tell_server(self._seen(version, manifest.lacks_without_plugin(why), notice))
        if listed and listed != self._listed:
            key, before = listed.session_id, self._listed
            # Work can start with no new prompt, so a turn's events are told again with it.
            again = before is not None and before.running != listed.running
            known = before.account() if before and not again else []
            events = [event for event in listed.account() if event not in known]
            if again and not listed.running:
                events.append(TurnEnded(key))
            dialogs = listed.asks(f"answer it in the terminal; {why.reason}")
            self._teller.tell_session(key, events, dialogs)
            self._keep_roots({key})
            self._listed, self._startup = listed, None
        elif self._startup and not self._roots:
            session, ask = self._startup
            self._keep_roots({session.session})
            self._teller.tell_session(session.session, [session], [ask])
        return listed

    def _keep_roots(self, roots: set[str]) -> None:
        """Withdraw any other main conversation: the process has moved on from it."""
        for key in self._roots - roots:
            self._teller.tell_session(key, [SessionRemoved(key)])
        for key in roots - self._roots:
            if place := entrance(self._process, self._first_listed, key):
                self._teller.emit(TerminalsLocated(key, (place,)))
        self._roots = roots

    async def _tell_outside_news(self) -> None:
        """What may change with no report: a title, and whose a dialog is."""
        for key in self._roots:
            if not (loop := self._line.sessions.get(key)):
                continue
            if loop.waiting:
                self._teller.tell_session(key, [], self._asks_of(loop))
            if key in self._transcripts or self._sought.get(key) != (loop.turn, loop.steps):
                self._sought[key] = loop.turn, loop.steps
                transcript = await self._transcript(key, subagent=False)
                title = transcript.title() if transcript else ""
                if title and (loop := self._line.sessions.get(key)) and loop.title != title:
                    loop.title = self._line.titles[key] = title
                    self._teller.emit(SessionSeen(key, title=title))

    async def _tell_shells(self) -> None:
        commands = running_commands(self._line.sessions.values())
        self._dead &= {command.call for command in commands}
        running = [command for command in commands if command.call not in self._dead]
        news = await asyncio.to_thread(self._shells.look, running) if running else ()
        still = {command.call for command in running_commands(self._line.sessions.values())}
        for event in news:
            if event.call in still:
                if isinstance(event, CallEnded):
                    self._dead.add(event.call)
                self._teller.emit(event)

    def _seen(self, version: str, lacks: dict[Ability, Unavailable], notice: str) -> ServerSeen:
        return ServerSeen(CLAUDE_CODE, version, lacks, self._process.pid, notice)

    def _find_blocker(self) -> None:
        with suppress(psutil.Error):
            project, arguments = Path(self._process.cwd()), self._process.cmdline()
            self._blocker = plugin_blocker(self._config, project, arguments)

    def _why_no_plugin(self, version: str) -> Unavailable:
        if manifest.in_container(self._config):
            return manifest.IN_CONTAINER
        if too_old := MANIFEST.too_old(CLAUDE_CODE, version):
            return Unavailable(too_old)
        if self._line.unreadable:
            return manifest.OUTDATED
        if self._blocker:
            return Unavailable(self._blocker)
        if not manifest.plugin_folder(self._config).is_dir():
            return CLAUDE_CODE.lacks[Ability.REPLY]
        return manifest.NOT_STARTED if self._startup else manifest.NOT_LOADED
