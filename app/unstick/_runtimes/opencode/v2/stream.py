"""Translate OpenCode 2's event stream.

OpenCode 2.2 announces a step only at the model's first output, so a request that hangs has no
step event at all. A step is therefore taken to start with whatever causes its request: the start
of the turn, the end of a step that called tools, or newly delivered input.
"""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

import msgspec

from unstick._core.model import events as e
from unstick._core.model.asks import Reply
from unstick._core.model.size_caps import MAX_CALLS
from unstick._runtimes.opencode.calls import shell_timer, writing
from unstick._runtimes.opencode.clock import ServerClock
from unstick._runtimes.opencode.endings import COMPACTING, after_answer
from unstick._runtimes.opencode.schema import BySession, Wire, decode, parse, parse_id, string
from unstick._runtimes.opencode.v2 import asks, records, schema
from unstick._runtimes.opencode.v2.live_shells import LiveShells

# Whether each kind of delta is thinking.
_DELTAS = {
    "session.text.delta": False,
    "session.reasoning.delta": True,
    "session.compaction.delta": True,
    "session.tool.input.delta": False,
}
_DESCRIPTIONS = {
    f"session.{kind}"
    for kind in ("created", "renamed", "moved", "agent.selected", "model.selected", "usage.updated")
}
# Known, and of no use here. Anything else is counted as skipped.
_IGNORED = (
    *("agent.", "artifact.", "command.", "config.", "credential.", "filesystem.", "installation."),
    *("integration.", "location.", "mcp.", "model.", "plugin.", "project.", "provider.", "pty."),
    *("reference.", "server.", "skill.", "tui.", "vcs.", "websearch.", "worktree."),
    *(
        f"session.{kind}"
        for kind in (
            *("archived", "forked", "inbox.cancelled", "inbox.delivery.", "instructions."),
            *("message.", "metadata.", "permissions", "reasoning.ended", "revert.", "shell."),
            *("skill.", "step.streamed", "synthetic", "text.started", "tool.input.ended"),
            *("unarchived", "usage.recorded", "viewed"),
        )
    ),
)


class _DeltaEvent(Wire):
    type: str
    data: schema.Delta


_decode_delta = msgspec.json.Decoder(_DeltaEvent).decode


@dataclass(slots=True)
class _Track:
    """What a running session's next events need from those before."""

    in_step: bool = True
    answered: bool = True  # unless a step was seen to begin, and has had no text since
    rejected: bool = False
    finish: str = ""  # of its last step
    error: schema.Error | None = None  # of a compaction that no step has followed
    directory: str = ""
    names: dict[str, str] = field(default_factory=dict)  # only a call's first event has its name
    calls: dict[str, e.CallSeen] = field(default_factory=dict)


class V2Stream:
    def __init__(self, clock: ServerClock) -> None:
        self.shells = LiveShells(clock)
        self._clock = clock
        self._tracks: BySession[_Track] = BySession()
        self._steps: BySession[str] = BySession()
        self._by_agent: BySession[bool] = BySession()  # whose input waits to start a turn
        self._replied: BySession[Reply] = BySession()  # by ask

    def step_of(self, session: str) -> str | None:
        """The latest step that this server was seen to take."""
        return self._steps.get(session)

    def reply_to(self, ask: str) -> Reply | None:
        """The reply that took effect: of two at once both are announced, and the first wins."""
        return self._replied.get(ask)

    def running(self, session: str, call: str) -> e.CallSeen | None:
        track = self._tracks.get(session)
        return track.calls.get(call) if track else None

    def recall(self, session: str, directory: str, calls: Mapping[str, e.CallSeen]) -> None:
        """Learn of running calls that began before the stream did."""
        if blocking := {key: call for key, call in calls.items() if not call.detached}:
            track = self._track(session)
            track.calls, track.directory = {**blocking, **track.calls}, directory

    def take(self, data: str, now: float) -> Sequence[e.Event]:
        if data.find('.delta"', 0, 200) > 0:  # nearly all of a busy stream
            with suppress(msgspec.DecodeError, UnicodeError, RecursionError):
                event = _decode_delta(data)
                if event.type in _DELTAS and event.data.session_id in self._tracks:
                    return (_progressed(event.type, event.data),)
        return self.translate(decode(data), now)

    def translate(self, raw: object, now: float) -> Sequence[e.Event]:
        event = parse(raw, schema.Envelope)
        kind, directory = event.type, event.location.directory if event.location else ""
        at = self._clock.maybe_at(event.created) or now
        told: Sequence[e.Event] | None = None
        if kind in _DELTAS:
            delta = parse(event.data, schema.Delta)
            started = [] if delta.session_id in self._tracks else [e.TurnStarted(delta.session_id)]
            self._track(parse_id(delta.session_id))
            told = [*started, _progressed(kind, delta)]
        elif kind in _DESCRIPTIONS:
            info = parse(event.data, schema.Description)
            if kind == "session.created" and info.title is None:
                info.title = ""
            told = [records.session_seen(parse_id(info.session_id), info)]
        elif kind.startswith(_IGNORED):
            told = ()
        elif kind == "session.retry.scheduled":
            session = parse(event.data, schema.Delta).session_id
            retry = parse(event.data, schema.Retry)
            told = [records.retry_scheduled(parse_id(session), retry, self._clock)]
        elif kind.startswith("session.tool."):
            data = parse(event.data, schema.SessionEvent)
            told = self._of_tool(kind.removeprefix("session.tool."), data, directory, at)
        elif kind.startswith("session."):
            data = parse(event.data, schema.SessionEvent)
            told = self._of_session(kind.removeprefix("session."), data, at)
        elif kind.startswith(("permission.", "form.")):
            told = self._of_ask(kind, event.data, directory, now)
        elif kind == "shell.created":
            told = self.shells.created(parse(event.data, schema.ShellCreated).info)
        elif kind in ("shell.exited", "shell.deleted"):
            told = self.shells.ended(parse(event.data, schema.Ended), at)
        return [e.EventSkipped(kind)] if told is None else told

    def _track(self, session: str) -> _Track:
        if session not in self._tracks:
            self._tracks[session] = _Track()
        return self._tracks[session]

    def _of_session(self, kind: str, data: schema.SessionEvent, at: float) -> list[e.Event] | None:
        session = data.session_id
        match kind:
            case "inbox.enqueued":
                return self._enqueued(session, data.item) if data.item else []
            case "execution.started":
                self._tracks[session] = _Track()
                by_agent = self._by_agent.pop(session, False)
                return [e.TurnStarted(session, at, by_agent), e.StepStarted(session, at)]
            case "execution.succeeded" | "execution.failed" | "execution.interrupted":
                return [_turn_ended(kind, data, self._tracks.pop(session, _Track()), at)]
            case "inbox.delivered":
                self._by_agent.pop(session, None)
                return self._begin_step(session, at) if session in self._tracks else []
            case "step.started":
                begun = self._begin_step(session, self._clock.maybe_at(data.started) or at)
                self._tracks[session].answered, self._tracks[session].error = False, None
                self._steps[session] = data.assistant_message_id
                return [records.step_seen(session, data), *begun]
            case "step.ended" | "step.failed":
                track = self._track(session)
                self._tracks[session] = _Track(False, track.answered, track.rejected, data.finish)
                return self._begin_step(session, at) if data.finish == "tool-calls" else []
            case "text.ended" if data.text.strip():
                self._track(session).answered = True
                return [e.Said(session, data.text, at)]
            case "text.ended":
                return []
            case "reasoning.started":
                return [e.Progressed(session, thinking=True)]
            case "compaction.started":
                return [e.Compacted(session, at), e.PhaseChanged(session, COMPACTING, at=at)]
            case "compaction.ended" | "compaction.failed":
                self._track(session).error = data.error
                return [e.PhaseChanged(session, "", at=at)]
            case "deleted":
                self._tracks.pop(session, None)
                return [e.SessionRemoved(session)]
        return None

    def _enqueued(self, session: str, item: schema.Queued) -> list[e.Event]:
        if item.type != "synthetic":
            self._by_agent[session] = False
        elif "source" in (item.payload.metadata or {}):
            self._by_agent[session] = records.is_from_agent(item.payload)
        return [records.prompt_seen(session, item.payload)] if item.type == "user" else []

    def _begin_step(self, session: str, at: float) -> list[e.Event]:
        track = self._track(session)
        was_in_step, track.in_step = track.in_step, True
        return [] if was_in_step else [e.StepStarted(session, at)]

    def _of_tool(
        self, kind: str, data: schema.SessionEvent, directory: str, at: float
    ) -> list[e.Event] | None:
        session, track = data.session_id, self._track(data.session_id)
        call, metadata = track.calls.get(data.id), data.metadata or {}
        match kind:
            case "input.started":
                if len(track.names) + len(track.calls) < MAX_CALLS:
                    track.names[data.id] = data.name
                return [e.Progressed(session), writing(session, data.name, at)]
            case "called":
                name = track.names.pop(data.id, "")
                seen = records.call_seen(session, data.id, name, data.input, at)
                if name or len(track.calls) < MAX_CALLS:
                    track.calls[data.id], track.directory = seen, directory or track.directory
                # The plugin can tell of a call first, and then this would not end the phase.
                written = [] if track.names else [e.PhaseChanged(session, "", at=at)]
                return [seen if name else e.CallSeen(session, data.id, at=at), *written]
            case "progress" if call and (spawned := self.shells.started(metadata)):
                return [e.CallSeen(session, data.id, timer=shell_timer(call, spawned))]
            case "progress" if (
                call and call.kind is e.CallKind.SUBAGENT and "sessionID" in metadata
            ):
                child = parse_id(metadata["sessionID"])
                track.calls[data.id] = replace(call, child=child)
                return [
                    e.CallSeen(session, data.id, child=child),
                    e.SessionSeen(child, parent=session, background=False),
                ]
            case "progress":  # a plugin's tool says that it is getting on
                return [e.Progressed(session)]
            case "success" | "failed":
                track.calls.pop(data.id, None)
                ended: list[e.Event] = [records.call_ended(session, data.id, data, at)]
                if kind == "success" and metadata.get("status") == "running":
                    ended += self.shells.left_running(metadata, call)
                    if child := string(metadata, "sessionID"):
                        ended.append(e.SessionSeen(parse_id(child), background=True))
                return ended
        return None

    def _of_ask(self, kind: str, data: object, directory: str, now: float) -> list[e.Event] | None:
        match kind:
            case "permission.asked":
                request = parse(data, schema.Permission)
                calls = self._tracks.get(request.session_id, _Track()).calls
                at = self._clock.made_at(request.id, now)
                return [e.AskRaised(asks.of_permission(request, directory, calls, at))]
            case "form.created":
                form = parse(data, schema.FormCreated).form
                tracks = (t for t in self._tracks.values() if t.directory == directory)
                nearby = [call for track in tracks for call in track.calls.values()]
                ask = asks.of_form(form, nearby, self._clock.made_at(form.id, now))
                return [e.AskRaised(ask)] if ask else []
            case "permission.replied":
                replied = parse(data, schema.Replied)
                return self._closed(replied.session_id, replied.request_id, replied.reply)
            case "form.replied" | "form.cancelled":
                ended = parse(data, schema.Ended)
                reply = Reply.ANSWER if kind == "form.replied" else Reply.REJECT
                return self._closed(ended.session_id, ended.id, reply)
        return None

    def _closed(self, session: str, ask: str, reply: Reply) -> list[e.Event]:
        if ask in self._replied:
            return []
        self._replied[ask] = reply
        self._tracks.get(session, _Track()).rejected = reply is Reply.REJECT
        return [e.AskClosed(ask, reply)]


def _progressed(kind: str, delta: schema.Delta) -> e.Progressed:
    text = "" if kind == "session.tool.input.delta" else delta.delta
    return e.Progressed(delta.session_id, text, _DELTAS[kind])


def _turn_ended(kind: str, data: schema.SessionEvent, track: _Track, at: float) -> e.TurnEnded:
    session = data.session_id
    if kind == "execution.failed" or (kind == "execution.succeeded" and track.error):
        return records.failure(session, data.error or track.error, at)
    if kind == "execution.succeeded":
        return after_answer(session, track.finish, answered=track.answered, at=at)
    if data.reason == "inactivity":
        return e.TurnEnded(session, e.Outcome.FAILED, "OpenCode ended it for inactivity", at)
    # OpenCode 2.2 also gives "shutdown" as the reason when a plain reject ends the turn.
    is_restart = data.reason == "shutdown" and not track.rejected
    return e.TurnEnded(session, e.Outcome.INTERRUPTED if is_restart else e.Outcome.CANCELLED, at=at)
