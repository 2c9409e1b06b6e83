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


class Dialogs:
    def __init__(self, touch: Callable[[Session], None], to_agent: Send, to_editor: Send) -> None:
        self.withdrawn: set[Id] = set()  # the editor's answers to these must not reach the agent
        self._touch, self._to_agent, self._to_editor = touch, to_agent, to_editor
        self._open: dict[Id, _Dialog] = {}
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
        match answer:
            case {"outcome": {"optionId": chosen}}:
                kinds = (o.get("kind") for o in dialog.options or () if o.get("optionId") == chosen)
                if str(next(kinds, "")).startswith("reject"):
                    dialog.session.transcript.deny(dialog.call["toolCallId"])
        dialog.session.start_timer(dialog.call.get("toolCallId", ""))
        dialog.session.asks.pop(dialog.ask, None)
        self._touch(dialog.session)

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
            call = dialog.call
            about = calls.command_of(call) or str(call.get("title") or calls.name_of(call))
            words = f"Your request ({about[:200]}) was rejected. {order['message']}"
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
        self.close(id, result)
        self.withdrawn.add(id)
        self._to_editor({"method": "$/cancel_request", "params": {"requestId": id}})
        self._to_agent({"id": id, "result": result})
