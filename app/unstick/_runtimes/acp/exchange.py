"""Follow what an editor and an agent say to each other, and carry out Unstick's orders.

Every line is relayed as it came, unless an order of Unstick's has made it wrong: the editor's
answer to an ask that was withdrawn, or the end of a turn that Unstick has prolonged or begun.
The one other change is a mark on each command that the editor is asked to run.
"""

import itertools
import json
import os
import socket
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from unstick._core.model.abilities import Ability
from unstick._platform.go_between import RUNS_FOR
from unstick._runtimes.acp.dialogs import Dialogs, Id, Send
from unstick._runtimes.acp.manifest import ACP
from unstick._runtimes.acp.relay import encode
from unstick._runtimes.acp.session import Session
from unstick._runtimes.acp.spending import Spending, file_for
from unstick._runtimes.acp.transcript import Transcript
from unstick_client._link import Link
from unstick_client._record import Json

VERSION = 1  # of ACP. Any other is only relayed.

_REOPENING = ("session/load", "session/resume", "session/fork")
_FOLLOWED = ("initialize", "session/new", "session/set_config_option", *_REOPENING)
_LEAVE_WITHIN = 0.3  # seconds. Unstick takes a last report that waits in its socket.


class Exchange:
    def __init__(
        self,
        name: str,
        connect: Callable[[float], socket.socket],
        folder: Path,
        to_agent: Send,
        to_editor: Send,
    ) -> None:
        """`folder` is where to keep what each session has spent."""
        abilities = [ability for ability in Ability if ability not in ACP.lacks]
        head = {"label": _label(name), "abilities": abilities, "conversations": True}
        self._link: Link[Session] = Link(connect, "acp", head, self._obey)
        self._to_agent, self._to_editor = to_agent, to_editor
        self._folder = folder
        self._following = False
        self._sessions: dict[str, Session] = {}
        # Each side numbers its own requests, so the two kinds are kept apart.
        self._requests: dict[Id, tuple[str, Json]] = {}  # to the agent: method and parameters
        self._dialogs = Dialogs(self._link.touch, to_agent, to_editor)
        self._own: set[Id] = set()  # requests that the editor knows nothing of
        self._numbers = itertools.count(1)
        self._complained = False

    def from_editor(self, line: bytes) -> bytes:
        return self._inspect(line, self._from_editor)

    def from_agent(self, line: bytes) -> bytes:
        return self._inspect(line, self._from_agent)

    def close(self, *, normally: bool, crash: str = "") -> None:
        """With neither, work that is left was interrupted, as if the proxy had been killed."""
        with self._link.lock:
            busy = any(session.running for session in self._sessions.values())
            if crash:
                self._link.head["notice"] = crash
        self._link.leave_within(_LEAVE_WITHIN, normally=normally or not busy)

    def _inspect(self, line: bytes, take: Callable[[Any], bytes | None]) -> bytes:
        try:
            message = json.loads(line)
        except (ValueError, RecursionError):
            return line
        try:
            with self._link.lock:
                instead = take(message)
        except Exception as error:  # whatever was not understood, the editor must still get it
            if not self._complained:
                self._complained = True
                print(f"unstick acp: relayed a message unread: {error!r}", file=sys.stderr)
            return line
        return line if instead is None else instead

    def _from_editor(self, message: Any) -> bytes | None:
        match message:
            case {"method": "initialize", "id": int() | str() as id}:
                self._requests[id] = "initialize", {}
            case _ if not self._following:
                pass
            case {"method": "session/prompt", "id": int() | str() as id, "params": dict(params)}:
                session = self._session(params["sessionId"])
                prompt = self._prompted(session, id, params["prompt"])
                if prompt is not params["prompt"]:
                    return encode(message | {"params": params | {"prompt": prompt}})
            case {"method": method, "id": int() | str() as id, "params": dict(params)} if (
                method in _FOLLOWED
            ):
                self._requests[id] = method, params
                if method == "session/load":
                    session = self._session(params["sessionId"])
                    if not session.running:  # the agent is about to replay all of it
                        session.transcript = Transcript()
            case {"method": "session/cancel", "params": {"sessionId": str(id)}}:
                self._session(id).cancel()
            case {"method": "session/close" | "session/delete", "params": {"sessionId": str(id)}}:
                if (closed := self._sessions.get(id)) and "turn" in closed.state:
                    closed.state["closed"] = closed.cancelled = True
                    self._link.touch(closed)
            case {"id": int() | str() as id} if "method" not in message:
                if self._dialogs.came_late(id, message.get("result")):
                    return b""
                self._dialogs.close(id, message.get("result"))
        return None

    def _from_agent(self, message: Any) -> bytes | None:
        match message:
            case {"method": _, "id": int() | str() as id}:
                self._dialogs.reused(id)
        match message:
            case {"id": int() | str() as id} if "method" not in message and id in self._requests:
                return self._responded(id, message)
            case _ if not self._following:
                pass
            case {
                "method": "session/update",
                "params": {"sessionId": str(id), "update": dict(news)},
            }:
                session = self._session(id)
                urgent = session.update(news)
                if news.get("status") in ("completed", "failed"):
                    self._dialogs.close_all(session, news.get("toolCallId"))
                    self._break_in_if_due(session)
                if news.get("sessionUpdate") == "available_commands_update":
                    names = [command["name"] for command in news["availableCommands"]]
                    self._link.head["compacts"] = "compact" in names
                if "turn" in session.state:  # an editor opens sessions that nobody ever prompts
                    self._link.touch(session, urgent=urgent)
            case {"method": "session/request_permission", "id": int() | str() as id}:
                params = message["params"]
                self._dialogs.for_permission(id, self._session(params["sessionId"]), params)
            case {"method": "elicitation/create", "id": int() | str() as id, "params": params}:
                if isinstance(params.get("sessionId"), str):
                    session = self._session(params["sessionId"])
                    self._dialogs.for_form(id, session, str(params["message"]))
            case {"method": "terminal/create", "params": dict(params)}:
                # The command will not run below the agent, and must not pass for the person's.
                mark = {"name": RUNS_FOR, "value": str(os.getpid())}
                return encode(
                    message | {"params": params | {"env": [*(params.get("env") or ()), mark]}}
                )
            case {"method": "$/cancel_request", "params": {"requestId": int() | str() as id}}:
                self._dialogs.close(id)
        return None

    def _responded(self, id: Id, response: Json) -> bytes | None:
        (method, params), result = self._requests.pop(id), response.get("result")
        if method == "session/prompt":
            session = self._session(params["sessionId"])
            more = session.responded(response)
            self._link.touch(session)
            if not session.prompts:
                self._dialogs.close_all(session)
            if more:
                # Under the same id, so the editor sees one longer turn and can still stop it.
                self._prompt(session, id, more)
            elif id in self._own:
                self._own.remove(id)
            else:
                return None
            return b""
        if method == "initialize" and isinstance(result, dict):
            self._introduced(result)
        elif isinstance(result, dict):
            session = self._session(result.get("sessionId") or params["sessionId"])
            if method != "session/set_config_option":
                session.state["directory"] = str(params.get("cwd") or "")
            if method in _REOPENING:
                session.reopened()
            session.describe(result)
        return None

    def _introduced(self, result: Json) -> None:
        version, head = result.get("protocolVersion"), self._link.head
        self._following = version == VERSION
        if isinstance(agent := result.get("agentInfo"), dict):
            head["label"] = _label(agent.get("title") or agent.get("name") or "An agent")
            head["version"] = str(agent.get("version") or "")[:200]
        if not self._following:
            head["notice"] = (
                f"it speaks version {str(version)[:20]} of ACP and Unstick knows only {VERSION}, "
                "so its sessions are not shown"
            )
        self._link.touch()

    def _session(self, id: str) -> Session:
        if id not in self._sessions:
            if not (isinstance(id, str) and 0 < len(id) <= 200):
                raise ValueError("a session's id must be text of up to 200 characters")
            agent = self._link.head["label"]
            self._sessions[id] = Session(id, agent, Spending(file_for(self._folder, agent, id)))
        return self._sessions[id]

    def _prompted(self, session: Session, id: Id, prompt: list[Json]) -> list[Json]:
        """Note a prompt on its way to the agent, and return it with any note for the model."""
        self._requests[id] = "session/prompt", {"sessionId": session.id}
        text = "\n".join(str(block["text"]) for block in prompt if block.get("type") == "text")
        session.prompted(text)
        self._link.touch(session)
        note = "" if text.startswith("/") else session.take_note(from_editor=id not in self._own)
        if not note or note == text:
            return prompt
        return [{"type": "text", "text": f"{note}\n\n"}, *prompt]

    def _prompt(self, session: Session, id: Id, text: str) -> None:
        content = {"type": "text", "text": text}
        params = {"sessionId": session.id, "prompt": self._prompted(session, id, [content])}
        shown = {"sessionUpdate": "user_message_chunk", "content": content}
        self._to_editor(
            {"method": "session/update", "params": {"sessionId": session.id, "update": shown}}
        )
        self._to_agent({"id": id, "method": "session/prompt", "params": params})

    def _obey(self, order: Json) -> bool | Json:
        with self._link.lock:
            session = self._sessions[order["session"]]
            match order["kind"]:
                case "decide":
                    return self._dialogs.decide(order)
                case "conversation":
                    page = session.transcript.page(order["before"], order["limit"], session.queued)
                    return {"conversation": page}
                case "cancel" if session.running:
                    session.cancel()
                    session.note = order["note"] or session.note
                    self._cancel(session)
                case "message" if session.running:
                    session.queued.append(order["text"])
                    self._break_in_if_due(session)
                case "stop_command" if session.stop_command(order["call"], order["reason"]):
                    self._break_in_if_due(session)
                case "command_gone":
                    session.command_gone(order["call"])
                    self._link.touch(session)
                case "prompt" if not session.running:
                    self._own.add(id := f"unstick-{next(self._numbers)}")
                    self._prompt(session, id, "/compact" if order.get("compact") else order["text"])
                    session.queued += [order["text"]] if order.get("compact") else []
                case "cancel" | "message" | "stop_command" | "prompt":
                    return False
                case kind:
                    raise NotImplementedError(f"ACP has no way to {kind.replace('_', ' ')}")
        return True

    def _break_in_if_due(self, session: Session) -> None:
        if session.wants_to_break_in:
            session.broken_into = True
            self._cancel(session)

    def _cancel(self, session: Session) -> None:
        self._to_agent({"method": "session/cancel", "params": {"sessionId": session.id}})
        self._dialogs.cancel_all(session)


def _label(name: object) -> str:
    return f"{str(name)[:100]} (ACP)"
