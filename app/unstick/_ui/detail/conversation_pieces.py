"""A conversation as pieces to read: who said what, with calls folded to a line. No widgets."""

import asyncio
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby

from unstick._core.api.conversation import Message, TodoItem
from unstick._core.api.conversation_words import SPEAKERS, calls_summary, todo_summary
from unstick._core.text import one_line, unstyled
from unstick._ui.reading import markdown
from unstick._ui.reading.pieces import SIZE, Piece, cut, line
from unstick._ui.reading.reader import holds

FOLD, SESSION = "fold ", "session "  # how the two kinds of link begin
TODO = "to-do"
GROUPED_FROM = 3  # calls in a row
SUBJECT = 90  # characters of a call that its folded line shows
GAP = 10

_ENDS = {"running": "good", "failed": "danger", "denied": "danger"}
_TODO_LOOKS = {
    "pending": ("○", ""),
    "in_progress": ("▶", "strong"),
    "completed": ("✓", "muted"),
    "cancelled": ("✕", "muted"),
}


@dataclass(slots=True)
class Presentation:
    """What the reader has chosen to see."""

    listed: Container[str]  # the sessions that a link can lead to
    source: bool = False
    sought: str = ""  # the calls that hold it are open
    opened: set[str] = field(default_factory=set)
    _made: dict[str, tuple[Message, list[Piece]]] = field(default_factory=dict)

    def pieces(self, messages: Sequence[Message]) -> list[Piece]:
        made: list[Piece] = []
        for calls, run in groupby(messages, _foldable):
            if calls:
                made += self._calls(list(run))
                continue
            for message in run:
                if message["role"] == "tool":
                    made += self._call(message, GAP // 2)
                else:
                    made += self._pieces_of(message)
        self._made = {m["id"]: self._made[m["id"]] for m in messages if m["id"] in self._made}
        return made

    async def prepare(self, messages: Sequence[Message]) -> None:
        """Do the slow part of `pieces`, with turns for the window in between."""
        await markdown.load()
        for message in messages:
            if message["role"] != "tool" and message["id"] not in self._made:
                self._pieces_of(message)
                if len(message["text"]) > SIZE:
                    await asyncio.sleep(0)

    def _pieces_of(self, message: Message) -> list[Piece]:
        was, pieces = self._made.get(message["id"], (None, []))
        if was != message or (pieces[0].form == "code") != self._as_source(message):
            pieces = self._said(message)
            self._made[message["id"]] = message, pieces
        return pieces

    def todo(self, items: Sequence[TodoItem]) -> Iterator[Piece]:
        if not items:
            return
        is_open = TODO in self.opened or self._has(*(item["text"] for item in items))
        head = line(TODO, _arrow(is_open), (todo_summary(items), ""), link=FOLD + TODO, gap=GAP)
        yield replace(head, label="To do")
        for number, item in enumerate(items if is_open else ()):
            mark, look = _TODO_LOOKS[item["status"]]
            yield line(f"{TODO} {number}", (f"    {mark}  {one_line(item['text'], 2000)}", look))

    def holds(self, message: Message) -> bool:
        return self._has(message["text"], message.get("output", ""), message.get("diff", ""))

    def _has(self, *texts: str) -> bool:
        return bool(self.sought) and any(holds(text, self.sought) for text in texts)

    def _as_source(self, message: Message) -> bool:
        return self.source and message["role"] == "agent"

    def _said(self, message: Message) -> list[Piece]:
        role = message["role"]
        label = "Queued" if message.get("queued") else SPEAKERS[role]
        first = Piece(message["id"], message["text"], "plain", "", label, message["at"], gap=GAP)
        if role == "agent":
            return cut(replace(first, form="code" if self.source else "markdown"))
        return cut(replace(first, band="prompt" if role == "user" else "ours"))

    def _calls(self, calls: list[Message]) -> Iterator[Piece]:
        if len(calls) < GROUPED_FROM:
            for call in calls:
                yield from self._call(call, GAP // 2 if call is calls[0] else 0)
            return
        key = f"calls {calls[0]['id']}"
        is_open = key in self.opened or any(map(self._is_open, calls))
        what, wrong = calls_summary(calls)
        parts = [_arrow(is_open), (what, "muted"), (f", {wrong}" if wrong else "", "danger")]
        yield line(key, *parts, link=FOLD + key, gap=GAP // 2)
        for call in calls if is_open else ():
            yield from self._call(call, 0, indent="    ")

    def _is_open(self, call: Message) -> bool:
        return call["id"] in self.opened or self.holds(call)

    def _call(self, call: Message, gap: int, indent: str = "") -> Iterator[Piece]:
        key, status, diff = call["id"], call.get("status", "done"), call.get("diff", "")
        subject, is_open = one_line(call["text"], SUBJECT), self._is_open(call)
        added, removed = _changed(diff, "+"), _changed(diff, "-")
        yield line(
            key,
            (indent, ""),
            _arrow(is_open),
            (f"{one_line(call.get('tool', 'call'), 60)}  ", "muted"),
            (subject, "mono" if call.get("kind") == "shell" else ""),
            (f"  +{added}" if added else "", "good"),
            (f"  −{removed}" if removed else "", "danger"),
            (f"  {status}" if status in _ENDS else "", f"strong {_ENDS.get(status, '')}"),
            link=FOLD + key,
            gap=gap,
        )
        if (child := call.get("child")) and child in self.listed:
            words = ("    Open this subagent’s conversation →", "accent")
            yield line(f"{key} child", words, link=SESSION + child)
        if not is_open:
            return
        output = unstyled(call.get("output", "")).strip("\n")
        if subject != call["text"].strip():
            yield from cut(Piece(f"{key} text", call["text"], "code", gap=2))
        if diff:
            yield from cut(Piece(f"{key} diff", diff, "diff", gap=2))
        if output or not diff:
            nothing = "No output yet." if status == "running" else "No output."
            yield from cut(Piece(f"{key} output", output or nothing, "code", gap=2))


def _foldable(message: Message) -> bool:
    """A subagent and a call that still runs keep a line of their own."""
    apart = message.get("child") or message.get("status") == "running"
    return message["role"] == "tool" and not apart


def _arrow(is_open: bool) -> tuple[str, str]:
    return "▾ " if is_open else "▸ ", "muted"


def _changed(diff: str, sign: str) -> int:
    return f"\n{diff}".count(f"\n{sign}") - f"\n{diff}".count(f"\n{sign * 3} ")
