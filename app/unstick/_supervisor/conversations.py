"""Read a session's conversation from its runtime, and put Unstick's own part in it."""

from datetime import datetime
from math import inf

from unstick._adapters.interface import RuntimeFaultError
from unstick._core.api import report_words
from unstick._core.api.backend import BackendError
from unstick._core.api.conversation import MAX_CALL_TEXT, MAX_PAGE, Conversation, Message
from unstick._core.api.requests import is_person
from unstick._core.api.rows import Entry
from unstick._core.model.size_caps import SAME_MOMENT
from unstick._core.model.state import Session
from unstick._core.secrets import mask
from unstick._core.text import storable
from unstick._supervisor.acting.lookup import resolve
from unstick._supervisor.context import Context
from unstick._supervisor.journal_writer import JournalWriter
from unstick._supervisor.servers.keep_connected import ref
from unstick._supervisor.servers.pool import ServerPool

ONLY_SEEN = "This is only what Unstick saw"


class Conversations:
    def __init__(self, context: Context, pool: ServerPool, writer: JournalWriter) -> None:
        self._context, self._pool, self._writer = context, pool, writer

    async def read(self, prefix: str, before: str | None, limit: int) -> Conversation:
        if not 1 <= limit <= MAX_PAGE:
            raise BackendError(f"ask for 1 to {MAX_PAGE:,} messages at a time")
        sessions = self._context.state.sessions
        try:
            session = sessions[resolve(prefix, sessions, "session")]
        except RuntimeFaultError as error:
            raise BackendError(str(error)) from error
        # A cursor is the time at which the later page began, and the runtime's own cursor.
        until, _, cursor = (before or "inf ").partition(" ")
        try:
            end = float(until)
        except ValueError:
            raise BackendError("`before` must be the `earlier` of another page") from None
        try:
            page = await self.from_runtime(session, cursor or None, limit)
            page = page or _seen(session, "its agent gives no way to read the rest")
        except RuntimeFaultError as error:
            if before:
                raise BackendError(str(error)) from error
            page = _seen(session, f"the rest cannot be read now ({error})")
        times = (message["at"] for message in page["messages"] if message["at"])
        start = min(times, default=end) if page["earlier"] else -inf
        theirs, entries = _each_once(page["messages"], await self._entries(session, start))
        ours = [each for each in map(_own_message, entries) if start <= (each["at"] or 0) < end]
        return {
            **page,
            "messages": _interleaved([_cleaned(each) for each in theirs], ours),
            "earlier": page["earlier"] and f"{start!r} {page['earlier']}",
        }

    async def from_runtime(
        self, session: Session, before: str | None, limit: int
    ) -> Conversation | None:
        """From the agent if it can be reached, and otherwise from the files that it left."""
        contact, source = (
            self._pool.contacts.get(session.server),
            self._pool.sources.get(session.family),
        )
        if contact and contact.server.in_contact:
            return await contact.conversation(ref(session), before, limit)
        if source and (page := await source.stored_conversation(ref(session), before, limit)):
            return page
        raise RuntimeFaultError("its agent has ended or is out of contact")

    async def _entries(self, session: Session, since: float) -> list[Entry]:
        try:
            entries = await self._writer.history(
                search="", session=session.id, since=max(since, 0), limit=MAX_PAGE
            )
        except BackendError:  # the journal's fault is a standing problem already
            return []
        return [e for e in entries if e["session_id"] == session.id and e["action"] != "dismiss"]


def _seen(session: Session, why: str) -> Conversation:
    messages: list[Message] = []
    if (turn := session.last_turn) and turn.last_words:
        at = turn.ended_at or turn.started
        messages.append({"id": "last", "role": "agent", "text": turn.last_words, "at": at})
    messages += [
        {
            "id": call.token,
            "role": "tool",
            "text": call.summary,
            "at": call.started,
            "tool": call.tool,
            "status": "running",
            "output": call.output,
        }
        for call in session.calls.values()
    ]
    return {"messages": messages, "earlier": None, "todo": [], "note": f"{ONLY_SEEN}: {why}."}


def _each_once(theirs: list[Message], entries: list[Entry]) -> tuple[list[Message], list[Entry]]:
    """A message that went through Unstick is in both. It is kept under whoever wrote it."""
    sent = [e for e in entries if (e["action"], e["outcome"]) == ("message", "done")]
    prompts = [(mask(m["text"]).strip(), m) for m in theirs if sent and m["role"] == "user"]
    for entry in sent:
        text, since = entry["detail"].strip(), _time(entry) - SAME_MOMENT
        copy = next((m for said, m in prompts if said == text and (m["at"] or inf) >= since), None)
        if copy and is_person(entry["actor"]):
            entries = [each for each in entries if each is not entry]
        elif copy:
            theirs = [each for each in theirs if each is not copy]
    return theirs, entries


def _time(entry: Entry) -> float:
    return datetime.fromisoformat(entry["time"]).timestamp()


def _own_message(entry: Entry) -> Message:
    outcome = "" if entry["outcome"] == "done" else f", {entry['outcome']}"
    text = f"{report_words.deed(entry)} ({entry['actor']}{outcome}): {report_words.subject(entry)}"
    if told := report_words.told(entry):
        text += f"\n{told}"
    return {"id": f"unstick-{entry['id']}", "role": "unstick", "text": text, "at": _time(entry)}


def _cleaned(message: Message) -> Message:
    clean = message.copy()
    clean["text"] = storable(message["text"])
    if "output" in message:
        clean["output"] = _bounded(message["output"])
    if "diff" in message:
        clean["diff"] = _bounded(message["diff"])
    return clean


def _bounded(text: str) -> str:
    if (surplus := len(text) - MAX_CALL_TEXT) > 0:
        half = MAX_CALL_TEXT // 2
        text = f"{text[:half]}\n[{surplus:,} characters left out]\n{text[-half:]}"
    return storable(text)


def _interleaved(theirs: list[Message], ours: list[Message]) -> list[Message]:
    """The agent's order stands, even where its times disagree with it."""
    merged: list[Message] = []
    waiting = ours[::-1]
    for message in theirs:
        while waiting and (waiting[-1]["at"] or 0) < (message["at"] or 0):
            merged.append(waiting.pop())
        merged.append(message)
    return merged + waiting[::-1]
