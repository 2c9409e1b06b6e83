"""Keep each run's prompt and last answer, since the report outlives the agent that has them."""

import asyncio
from contextlib import suppress
from itertools import takewhile
from math import inf

from unstick._adapters.interface import RuntimeFaultError
from unstick._core.api.conversation import Message
from unstick._core.model.facts import RunRead
from unstick._core.model.run import Run
from unstick._core.model.size_caps import MAX_ANSWER, MAX_PROMPT, SAME_MOMENT
from unstick._core.model.state import Session
from unstick._core.text import storable
from unstick._supervisor.context import Context
from unstick._supervisor.conversations import Conversations

PAGE, MAX_PAGES = 50, 20
TRIES = 3  # an agent may write its record a moment after it reports


class RunWords:
    def __init__(self, context: Context, conversations: Conversations) -> None:
        self._context, self._conversations = context, conversations
        self._noticed: dict[str, Session] = {}  # a session may have left by the next look
        self._tries: dict[tuple[str, float | None], int] = {}  # by run and its end
        self._reading: asyncio.Task[None] | None = None

    def notice(self) -> None:
        """Before each pass."""
        sessions = self._context.state.sessions
        self._noticed |= {id: sessions[id] for id in self._context.state.changed if id in sessions}

    def look(self) -> None:
        """Each second: begin to read those that lack their words."""
        if self._reading and not self._reading.done():
            return
        listed = self._context.state.sessions
        runs = {s.run.id: (s, s.run) for s in (self._noticed | listed).values() if s.run}
        self._tries = {key: tries for key, tries in self._tries.items() if key[0] in runs}
        due = [
            (session, run)
            for session, run in runs.values()
            if self._tries.get((run.id, run.ended), 0) < TRIES
            and (not run.prompt if run.ended is None else run.answered_at != run.ended)
        ]
        self._noticed = listed | {session.id: session for session, _ in due}
        if due:
            self._reading = self._context.spawn("reading answers", self._read_all(due))

    async def _read_all(self, due: list[tuple[Session, Run]]) -> None:
        await asyncio.gather(*(self._read(*each) for each in due))

    async def _read(self, session: Session, run: Run) -> None:
        ended = run.ended
        tries = self._tries[run.id, ended] = self._tries.get((run.id, ended), 0) + 1
        messages: list[Message] = []
        before = None
        with suppress(RuntimeFaultError):
            for _ in range(1 if run.prompt else MAX_PAGES):
                if not (page := await self._conversations.from_runtime(session, before, PAGE)):
                    break
                messages[:0], before = page["messages"], page["earlier"]
                if not before or _prompt(messages, run):
                    break
        prompt = _prompt(messages, run)
        answer = _answer(messages, run.started, ended) if ended else ""
        is_final = tries == TRIES or _ends_alike(answer, run.last_words)
        if prompt or answer:
            self._context.apply(
                RunRead(
                    run,
                    _bounded(prompt["text"], MAX_PROMPT) if prompt else "",
                    _bounded(answer, MAX_ANSWER) if is_final else "",
                    ended if is_final else None,
                )
            )


def _prompt(messages: list[Message], run: Run) -> Message | None:
    """Of those that were typed by the run's start, the nearest to it."""
    typed = [
        each
        for each in messages
        if each["role"] == "user"
        and not each.get("queued")
        and (each["at"] or inf) <= run.started + SAME_MOMENT
    ]
    return min(typed, key=lambda each: abs((each["at"] or 0) - run.started), default=None)


def _answer(messages: list[Message], started: float, ended: float) -> str:
    """The agent's last messages with nothing between them, before any later prompt."""
    later = (each for each in messages if (each["at"] or started) >= started)
    own = list(takewhile(lambda each: each["role"] != "user" or (each["at"] or 0) < ended, later))
    while own and own[-1]["role"] != "agent":
        own.pop()
    last = list(takewhile(lambda each: each["role"] == "agent", reversed(own)))
    return "\n\n".join(each["text"] for each in reversed(last))


def _ends_alike(answer: str, last_words: str) -> bool:
    return bool(answer) and answer.split()[-3:] == last_words.split()[-3:]


def _bounded(text: str, limit: int) -> str:
    if (surplus := len(text) - limit) > 0:
        text = f"{text[:limit]}\n[{surplus:,} more characters]"
    return storable(text)
