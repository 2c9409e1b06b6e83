"""The agent's requests that the editor is showing, each of which is also an ask in Unstick."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass

from unstick._runtimes.acp import calls
from unstick._runtimes.acp.asks import IN_EDITOR, ask_for, option_for, plan_options
from unstick._runtimes.acp.session import Session
from unstick_client._record import Json

Id = int | str
Send = Callable[[Json], None]

_CANCELLED = {"outcome": {"outcome": "cancelled"}}


@dataclass(frozen=True, slots=True)
class _Dialog:
    session: Session
    ask: str
    call: Json
    options: list[Json] | None  # None: it is not for a permission

    @property
    def about(self) -> str:
        call = self.call
        return (calls.command_of(call) or str(call.get("title") or calls.name_of(call)))[:200]

    def kind_of(self, answer: object) -> str:
        """Of the option that was chosen; empty if none was."""
        match answer:
            case {"outcome": {"optionId": chosen}}:
                kinds = (o.get("kind") for o in self.options or () if o.get("optionId") == chosen)
                return str(next(kinds, ""))
        return ""


class Dialogs:
    def __init__(self, touch: Callable[[Session], None], to_agent: Send, to_editor: Send) -> None:
        self._touch, self._to_agent, self._to_editor = touch, to_agent, to_editor
        self._open: dict[Id, _Dialog] = {}
        self._withdrawn: dict[Id, tuple[_Dialog, Json]] = {}  # with the answer that was given
        self._numbers = itertools.count(1)

    def for_permission(self, id: Id, session: Session, request: Json) -> None:
        options = list(request["options"])
        call = session.see_call(request["toolCall"] | {"status": None})
        ask = ask_for(call, options, session.agent) | {"call": call["toolCallId"][-200:] or None}
        self._raise(id, session, ask, call, options)

    def for_form(self, id: Id, session: Session, message: str) -> None:
        self._raise(
            id, session, {"kind": "dialog", "where": IN_EDITOR, "detail": message}, {}, None
        )

    def close(self, id: Id, answer: object = None) -> None:
        if not (dialog := self._open.pop(id, None)):
            return
        if dialog.kind_of(answer).startswith("reject"):
            dialog.session.transcript.deny(dialog.call["toolCallId"])
        dialog.session.start_timer(dialog.call.get("toolCallId", ""))
        dialog.session.asks.pop(dialog.ask, None)
        self._touch(dialog.session)

    def came_late(self, id: Id, answer: object) -> bool:
        """Whether the editor answers a dialog that was withdrawn, which the agent must not hear.

        An editor may have left it open. A person who chose otherwise there is told. The turn is
        not stopped, since Reject is also how one clears away a stale dialog.
        """
        if id not in self._withdrawn:
            return False
        dialog, given = self._withdrawn.pop(id)
        first, late = dialog.kind_of(given), dialog.kind_of(answer)
        if late and late != first:
            fate = "allowed" if first.startswith("allow") else "rejected"
            about = " ".join(dialog.about.replace("`", "'").split())
            text = f"`{about}` was already {fate} in Unstick, so your choice here had no effect."
            content = {"type": "text", "text": f"\n\nUnstick: {text}\n\n"}
            shown = {"sessionUpdate": "agent_message_chunk", "content": content}
            params = {"sessionId": dialog.session.id, "update": shown}
            self._to_editor({"method": "session/update", "params": params})
        return True

    def reused(self, id: Id) -> None:
        """The agent has made another request with this id, and an answer is now for that."""
        self._withdrawn.pop(id, None)

    def close_all(self, session: Session, call: str | None = None) -> None:
        for id, dialog in list(self._open.items()):
            if dialog.session is session and call in (None, dialog.call.get("toolCallId")):
                self.close(id)

    def cancel_all(self, session: Session) -> None:
        for id, dialog in list(self._open.items()):
            if dialog.session is session:
                self._answer(id, {"action": "cancel"} if dialog.options is None else _CANCELLED)

    def decide(self, order: Json) -> bool:
        id = next((id for id, dialog in self._open.items() if dialog.ask == order["ask"]), None)
        if id is None:
            return False
        dialog, rejected = self._open[id], order["reply"] == "reject"
        if dialog.options is None:
            raise NotImplementedError(IN_EDITOR)
        option = option_for(dialog.options, "reject_once" if rejected else "allow_once")
        if order.get("choice") and not rejected:
            option = plan_options(dialog.options).get(order["choice"])
        if option is None and not rejected:
            raise NotImplementedError(IN_EDITOR)
        selected = {"outcome": {"outcome": "selected", "optionId": option}}
        self._answer(id, selected if option else _CANCELLED)
        if rejected:
            words = f"Your request ({dialog.about}) was rejected. {order['message']}"
            dialog.session.rejected(words, typed=order["typed"], retries=order.get("retries"))
        return True

    def _raise(
        self, id: Id, session: Session, ask: Json, call: Json, options: list[Json] | None
    ) -> None:
        self.close(id)
        dialog = self._open[id] = _Dialog(session, f"ask-{next(self._numbers)}", call, options)
        session.raise_ask(dialog.ask, ask)
        self._touch(session)

    def _answer(self, id: Id, result: Json) -> None:
        """Answer the agent in the editor's place, and withdraw the editor's dialog."""
        dialog = self._open[id]
        self.close(id, result)
        self._withdrawn[id] = dialog, result
        self._to_editor({"method": "$/cancel_request", "params": {"requestId": id}})
        self._to_agent({"id": id, "result": result})
