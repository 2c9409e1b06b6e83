"""One session's state, in the shape that the protocol reports.

Unstick's ACP proxy imports this too.
"""

import json
import time
from hashlib import sha256
from typing import Any

Json = dict[str, Any]

_KEPT = 12  # steps, and calls that ended: enough for Unstick to see a loop
_TEXT = 4000  # characters of output
_ASK_TEXT = 1_000_000


class Record:
    """Not thread-safe: its users hold their link's lock."""

    def __init__(self, id: str, **facts: object) -> None:
        self.id = id
        self.state: Json = {"id": id, **facts}
        self.calls: dict[str, Json] = {}
        self.asks: dict[str, Json] = {}
        self._steps: list[Json] = []
        self._text = ""

    @property
    def running(self) -> bool:
        return "turn" in self.state and "ended" not in self.state["turn"]

    def begin_turn(self) -> None:
        if "turn" in self.state:
            self.state["previous"] = self.state["turn"]
        spent = {"cost": self.state.get("cost") or 0, "tokens": self.state.get("tokens") or 0}
        turn = {"started": time.time(), "spent_before": spent}
        self.state |= {"turn": turn, "progressed": None, "timers": {}}
        self.calls, self._steps = {}, []

    def end_turn(self, outcome: str, error: str = "") -> None:
        self.state["turn"] |= {"ended": time.time(), "outcome": outcome, "error": error[:_TEXT]}
        self.state |= {"retry": None, "phase": None, "timers": {}}
        self.asks.clear()

    def begin_step(self) -> Json:
        number = self._steps[-1]["number"] + 1 if self._steps else 1
        self._steps = [*self._steps[1 - _KEPT :], {"number": number, "started": time.time()}]
        self.state |= {"retry": None, "phase": None}
        return self._steps[-1]

    def progress(self, text: str, thinking: bool) -> None:
        self.state |= {"progressed": time.time(), "thinking": thinking, "retry": None}
        self._text = (self._text + text)[-_TEXT:]

    def say(self, text: str) -> None:
        if text.strip():
            self.state["said"] = {"text": text[-_TEXT:], "at": time.time()}

    def retry(self, attempt: int, error: str, next_at: float | None) -> None:
        self.state["retry"] = {
            "attempt": min(max(attempt, 0), 10**6),
            "at": time.time(),
            "next_at": next_at if next_at and 1e9 < next_at < 1e10 else None,
            "error": error[:_TEXT],
        }

    def begin_call(self, id: str, tool: str) -> Json:
        self.calls.pop(id, None)
        self.calls[id] = {"id": id, "tool": tool[:_TEXT], "started": time.time()}
        self.state["retry"] = None
        return self.calls[id]

    def describe_call(self, call: Json, summary: str, arguments: object) -> None:
        """Arguments are only compared, to find loops, so a digest stands for them."""
        digest = sha256(repr(arguments).encode(errors="replace")).hexdigest()[:16]
        call |= {"summary": summary[:_TEXT], "arguments": {"digest": digest}}

    def show_output(self, call: Json, output: str) -> None:
        call["output"] = output[-_TEXT:]

    def end_call(self, call: Json, result: str, *, timed_out: bool = False) -> None:
        call.pop("output", None)
        call |= {"ended": time.time(), "result": result[-_TEXT:], "timed_out": timed_out}
        for old in [id for id, each in self.calls.items() if "ended" in each][:-_KEPT]:
            del self.calls[old]

    def raise_ask(self, id: str, ask: Json) -> None:
        long = {k: v[:_ASK_TEXT] for k, v in ask.items() if type(v) is str and len(v) > _ASK_TEXT}
        cut = long | {"incomplete": True} if long else {}
        self.asks[id] = ask | cut | {"id": id, "raised": time.time()}

    def report(self) -> str:
        """Its state as JSON. The text written so far is reported once."""
        text, self._text = self._text, ""
        calls, asks = list(self.calls.values()), list(self.asks.values())
        lists = {"steps": self._steps, "calls": calls[-300:], "asks": asks[:300]}
        return json.dumps(self.state | lists | {"text": text}, default=str)
