"""Asks that are no request of Codex's: its terminal makes them from what the model says.

They are a proposed plan and the questions of `request_user_input_async`. The answer to either is
a message from the person.
"""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import msgspec

from unstick._adapters import ask_builders as build
from unstick._core.model.asks import Ask, Decision, Option, Question, Reply
from unstick._runtimes.codex.schema import AsyncQuestion, Item
from unstick._runtimes.codex.translation.asks import ask_id
from unstick._runtimes.codex.translation.items import seconds, text_of

# The terminal's own words and form, so that it shows an answer as one of its own.
_IMPLEMENT = "Implement the plan."
TAKEN_PLAN = "Read the approved plan at "
_HERE = Option("Yes, implement this plan", "Switch to Default and start coding")
AFRESH = Option(
    "Yes, clear context and implement", "Start a fresh session, which no terminal will be showing"
)
_TAG = "send_user_message_question_reply"
_REPLY = re.compile(rf"\s*<{_TAG}>(.*)</{_TAG}>\s*", re.DOTALL)


class Answer(msgspec.Struct, rename="camel"):
    answer: str
    question: str
    question_item_id: str


@dataclass(frozen=True, slots=True)
class MessageAsk:
    ask: Ask
    keys: Sequence[str] = ()  # of its questions

    def reply(self, decision: Decision) -> str:
        if not self.keys:
            return decision.message if decision.reply is Reply.REJECT else _IMPLEMENT
        answers = decision.answers or [(decision.message,)] * len(self.keys)
        given = zip(answers, self.ask.questions, self.keys, strict=False)
        listed = [Answer(", ".join(said), question.text, key) for said, question, key in given]
        return f"<{_TAG}>\n{msgspec.json.encode(listed).decode()}\n</{_TAG}>"


def answers_in(text: str) -> list[Answer]:
    """None, unless the message is a reply to questions."""
    if found := _REPLY.fullmatch(text):
        with suppress(msgspec.DecodeError):
            return msgspec.json.decode(found[1], type=list[Answer])
    return []


def plan_ask(session: str, turn: str, plan: str, at: float | None) -> MessageAsk:
    name, title = ask_id(session, turn, "plan"), "Implement this plan?"
    ask = build.plan_ask(name, session, plan, title=title, at=at, standalone=True)
    return MessageAsk(replace(ask, choices=(_HERE, AFRESH)))


class OpenQuestions:
    """The questions that the model has asked without waiting, and that nobody has answered."""

    def __init__(self, session: str) -> None:
        self._session = session
        self._asked: dict[str, tuple[float | None, dict[str, AsyncQuestion]]] = {}

    def note(self, item: Item) -> None:
        if item.questions:
            keyed = {_key(item.id, index): each for index, each in enumerate(item.questions)}
            self._asked.setdefault(item.id, (seconds(item.completed_at_ms), keyed))
        elif item.type == "userMessage":
            for answer in answers_in(text_of(item)):
                for _, questions in self._asked.values():
                    questions.pop(answer.question_item_id, None)

    def clear(self) -> None:
        self._asked.clear()

    def asks(self) -> list[MessageAsk]:
        return [self._ask(at, questions) for at, questions in self._asked.values() if questions]

    def _ask(self, at: float | None, asked: dict[str, AsyncQuestion]) -> MessageAsk:
        questions = [
            Question(each.title, options=tuple(map(Option, each.options or ())))
            for each in asked.values()
        ]
        name = ask_id(self._session, *asked)
        ask = build.question_ask(
            name, self._session, questions, at=at, standalone=True, blocks=False
        )
        return MessageAsk(ask, tuple(asked))


def _key(item: str, index: int) -> str:
    return json.dumps(["request_user_input_async", item, index], separators=(",", ":"))
