"""Translate OpenCode 1's event stream."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import msgspec

from unstick._core.model import events as e
from unstick._core.model.asks import Reply
from unstick._core.model.size_caps import MAX_CALLS
from unstick._runtimes.opencode.calls import LONG_OUTPUT, shell_timer, writing
from unstick._runtimes.opencode.clock import ServerClock
from unstick._runtimes.opencode.endings import COMPACTING
from unstick._runtimes.opencode.schema import BySession, Json, Wire, decode, parse, parse_id
from unstick._runtimes.opencode.v1 import records, schema
from unstick._runtimes.opencode.v1.asks import NEED_THEIR_CALL, V1Asks

# Known, and of no use here. Anything else is counted as skipped.
_IGNORED = (
    *("catalog.", "command.", "file.", "global.", "installation.", "integration.", "lsp.", "mcp."),
    *("message.part.removed", "message.removed", "models-dev.", "plugin.", "project."),
    *("provider.", "pty.", "reference.", "server.", "session.compacted", "session.diff"),
    *("session.idle", "session.next.", "sync", "todo.", "tui.", "vcs.", "workspace.", "worktree."),
    # Kilo's own.
    *("background_process.", "indexing.", "kilo", "memory.", "sandbox.", "session.drain"),
    *("session.network.", "session.queue.", "session.turn.", "session.wakeup", "suggestion."),
)


class _DeltaPayload(Wire):
    type: Literal["message.part.delta"]
    properties: schema.Delta


class _DeltaEvent(Wire):
    payload: _DeltaPayload


_decode_delta = msgspec.json.Decoder(_DeltaEvent).decode
_NONE: frozenset[Any] = frozenset()  # shared, since a track outlives its session's turn


@dataclass(slots=True)
class _Track:
    """What one session's next events need from those before."""

    running: bool | None = None  # None: joined midstream, and not told yet
    prompted: float | None = None  # the prompt that the coming turn will answer
    step_created: float = 0
    step_id: str | None = None
    created: float = 0  # when the session was, if that was seen
    copying: bool = False  # it is a fork, and its latest message is one of its original's
    inherits: bool = False  # all of its totals so far are its original's
    by_agent: bool = False  # that prompt is a background subagent's result
    step: schema.Info | None = None  # its latest assistant message
    saw_step_begin: bool = False  # so every call of it is seen too
    retrying: bool = False
    error: schema.Error | None = None
    answered: bool = True  # unless a step was seen to begin, and has had no text since
    thinking: str = ""  # the reasoning part being written: its deltas look like any others
    rejects: frozenset[records.Reject] = _NONE  # of the latest step's calls
    own_output: str | None = None  # if the step is a command that the person typed
    arguments: dict[str, Json] = field(default_factory=dict)  # of its running calls
    begun: frozenset[str] = _NONE  # calls whose arguments are still to come
    early: dict[str, tuple[schema.Request, str]] = field(default_factory=dict)  # their asks


class V1Stream:
    def __init__(self, clock: ServerClock, asks: V1Asks, is_shared: Callable[[str], bool]) -> None:
        self._is_shared = is_shared  # another server has run the session too
        self._clock = clock
        self._asks = asks
        self._tracks: BySession[_Track] = BySession()

    def step_of(self, session: str) -> str | None:
        """The latest step that this server was seen to take."""
        track = self._tracks.get(session)
        return track.step_id if track else None

    def recall(self, session: str, directory: str, calls: Mapping[str, e.CallSeen]) -> None:
        """Learn of running calls that began before the stream did."""
        for call in calls.values():
            self._track(session).arguments.setdefault(call.call, dict(call.arguments or {}))

    def take(self, data: str, now: float) -> Sequence[e.Event]:
        """Nearly all of a busy stream is deltas, and copies of other events wrapped in `sync`."""
        payload = data.find('"payload":{')
        if data.startswith('"payload":{"type":"sync"', payload):
            return ()
        if data.find('"message.part.delta"', payload, payload + 100) > 0:
            with suppress(msgspec.DecodeError, UnicodeError, RecursionError):
                if told := self._delta(_decode_delta(data).payload.properties):
                    return told
        return self.translate(decode(data), now)

    def translate(self, raw: object, now: float) -> Sequence[e.Event]:
        event = parse(raw, schema.Envelope)
        kind, data, directory = event.payload.type, event.payload.properties, event.directory
        match kind:
            case "message.part.delta":
                delta = parse(data, schema.Delta)
                if told := self._delta(delta):
                    return told
                return [*self._start(parse_id(delta.session_id), directory), *self._delta(delta)]
            case "message.part.updated":
                return self._part(parse(data, schema.PartUpdated), now)
            case "message.updated":
                return self._message(parse(data, schema.MessageUpdated).info)
            case "session.status":
                changed = parse(data, schema.StatusChanged)
                return self._status(changed.session_id, changed.status, directory, now)
            case "session.created" | "session.updated":
                return [self._session(parse(data, schema.SessionUpdated).info, kind)]
            case "session.deleted":
                session = parse(data, schema.SessionUpdated).info.id
                self._tracks.pop(session, None)
                return [e.SessionRemoved(session)]
            case "session.error":
                # It comes before the idle status; the message gets its error only afterwards.
                failed = parse(data, schema.Failed)
                if failed.session_id and (t := self._track(failed.session_id)).running is not False:
                    t.error = failed.error
                return ()
            case "permission.asked" | "question.asked":
                request = parse(data, schema.Request)
                started = self._start(request.session_id, directory)
                return [*started, *self._asked(request, directory, now)]
            case "permission.replied" | "question.replied":
                replied = parse(data, schema.Replied)
                return [e.AskClosed(replied.request_id, self._asks.meaning(replied))]
            case "question.rejected":
                return [e.AskClosed(parse(data, schema.Replied).request_id, Reply.REJECT)]
        return () if kind.startswith(_IGNORED) else [e.EventSkipped(kind)]

    def _delta(self, delta: schema.Delta) -> Sequence[e.Event]:
        """Nothing if the session is not known yet."""
        track = self._tracks.get(delta.session_id)
        if track is None or track.running is None:
            return ()
        return (e.Progressed(delta.session_id, delta.delta, delta.part_id == track.thinking),)

    def _track(self, session: str) -> _Track:
        if session not in self._tracks:
            self._tracks[session] = _Track()
        return self._tracks[session]

    def _session(self, info: schema.Session, kind: str) -> e.SessionSeen:
        if kind == "session.created":
            self._track(info.id).created = info.time.created
        track = self._tracks.get(info.id)
        return replace(records.session_seen(info), earlier=bool(track and track.inherits))

    def _start(self, session: str, directory: str) -> list[e.Event]:
        track = self._track(session)
        if track.running:
            return []
        started = e.TurnStarted(session, track.prompted, track.by_agent)
        track.prompted, track.by_agent, track.running = None, False, True
        # Requests about a session need its directory, which may not have been told yet.
        return [e.SessionSeen(session, directory=directory or None), started]

    def _asked(self, request: schema.Request, directory: str, now: float) -> list[e.Event]:
        """An ask can overtake the event with its call's arguments, and then waits for it."""
        track = self._track(request.session_id)
        call = request.tool.call_id if request.tool else ""
        arguments = track.arguments.get(call)
        if arguments is None and call and request.questions is None:
            if len(track.early) < MAX_CALLS:
                track.early[call] = request, directory
            is_ours = track.saw_step_begin and request.step == track.step_id
            if call in track.begun or (is_ours and request.permission in NEED_THEIR_CALL):
                return []
        return [e.AskRaised(self._asks.ask(request, directory, arguments, now))]

    def _status(
        self, session: str, status: schema.Status, directory: str, now: float
    ) -> Sequence[e.Event]:
        track = self._track(session)
        if status.type == "busy":
            return self._start(session, directory)
        if status.type == "retry":
            track.retrying = True
            retry = records.retry_scheduled(session, status, self._clock)
            return [*self._start(session, directory), retry]
        if status.type == "offline":
            return [*self._start(session, directory), records.offline(session, status)]
        if status.type != "idle":
            return [e.EventSkipped("session.status")]
        self._tracks[session] = _Track(False, track.prompted, track.step_created, track.step_id)
        if error := (track.step and track.step.error) or track.error:
            return [records.failure(session, error, now)]
        if track.own_output is not None:
            return [records.own_command_ended(session, track.own_output)]
        if track.step or track.rejects or track.retrying:
            # It also stops after a call when it finds that another server has answered meanwhile.
            called = track.step is not None and track.step.finish == "tool-calls"
            answered = track.answered or (called and self._is_shared(session))
            return [records.turn_ended(session, track.step, track.rejects, answered=answered)]
        # An abort of a session that is idle, or runs in another server, is reported as idle too.
        return [] if track.running is False else [e.TurnEnded(session)]

    def _message(self, info: schema.Info) -> Sequence[e.Event]:
        session, created = info.session_id, info.time.created
        track = self._track(session)
        track.copying = created < track.created and not track.step_id
        if track.copying:
            track.inherits = True
            return ()
        if created < track.step_created:  # old messages are sent again when they are summarised
            return ()
        if info.role == "user":
            if not track.running:  # what comes during a turn, a note or a prompt, joins that turn
                track.prompted, track.by_agent = self._clock.at(created), False
            return ()
        is_new = created > track.step_created
        if track.running is False and not is_new:  # an aborted step is written after the idle
            return ()
        if is_new and track.step:
            track.own_output = None
        track.step_created, track.step_id, track.step, track.error = created, info.id, info, None
        track.inherits = False
        self._asks.note(info)
        if not is_new or info.time.completed or info.finish:
            return records.compacted(info, self._clock)
        track.answered, track.rejects, track.saw_step_begin = False, _NONE, True
        track.arguments, track.begun, track.early = {}, _NONE, {}
        at = self._clock.at(created)
        if info.compacts:
            return [e.StepStarted(session, at), e.PhaseChanged(session, COMPACTING, at=at)]
        return [e.SessionSeen(session, model=info.model_name), e.StepStarted(session, at)]

    def _part(self, update: schema.PartUpdated, now: float) -> Sequence[e.Event]:
        part = update.part
        session, track = part.session_id, self._track(part.session_id)
        if track.copying:
            return ()
        if part.type == "tool":
            return self._tool(track, part, self._clock.maybe_at(update.time), now)
        if part.type == "reasoning":
            track.thinking = part.id
            return [e.Progressed(session, thinking=True)]
        if records.is_own_command(part):
            track.own_output = ""
        elif records.is_result(part) and not track.running:
            track.by_agent = True
        elif part.type == "text" and part.time and part.text.strip():
            track.answered = True
            if part.time.end and not (track.step and track.step.compacts):
                return [e.Said(session, part.text, self._clock.at(part.time.end))]
        return ()

    def _tool(
        self, track: _Track, part: schema.Part, at: float | None, now: float
    ) -> Sequence[e.Event]:
        session, state = part.session_id, part.state
        if state.status == "pending":
            if len(track.begun) < MAX_CALLS:
                track.begun |= {part.call_id}
            return [e.Progressed(session), writing(session, part.tool)]
        # The plugin can tell of a call first, and then this news of it would not end the phase.
        written = [e.PhaseChanged(session, "")] if track.begun == {part.call_id} else []
        track.begun -= {part.call_id}
        is_own = track.own_output is not None
        if state.status != "running":
            track.arguments.pop(part.call_id, None)
            track.rejects |= records.rejects_of(part)
            track.own_output = state.output if is_own else None
            ended: list[e.Event] = [*written, records.call_ended(part, self._clock)]
            if (state.metadata or {}).get("background") and (child := records.child_of(part)):
                ended.append(e.SessionSeen(child, background=True))
            return ended
        call = records.call_running(part, self._clock, own=is_own)
        if call.output == "" and at is not None:  # the first, empty output marks the spawn
            call = replace(call, timer=shell_timer(call, at))
        told: list[e.Event] = [call, *written]
        if call.child:
            told.append(e.SessionSeen(call.child, parent=session, background=False))
        if len(call.output or "") > LONG_OUTPUT:
            told.append(e.Progressed(session))
        if len(track.arguments) < MAX_CALLS:
            track.arguments[part.call_id] = state.input
        if early := track.early.pop(part.call_id, None):
            told.append(e.AskRaised(self._asks.ask(*early, state.input, now)))
        return told
