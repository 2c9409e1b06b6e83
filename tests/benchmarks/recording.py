"""One turn of a real OpenCode 1 session, recorded so that any number of sessions can replay it."""

import json
import re
from dataclasses import dataclass

import httpx
from httpx_sse import connect_sse

from tests.live.bed.script import Shell, Stream, Together

WORDS = 200  # in each of the turn's two steps

# Each blank is as long as what fills it, so an event's length is known beforehand.
NUMBER, DIRECTORY, SECOND, STAMP = "<num.>", "/projects/app-?", "1111111111", "<askedat>"
_ID = re.compile(r'("(?:ses|msg|prt|per|call)_\w+)\w{6}"')
_ASK_ID = re.compile(r'"per_\w{9}')
_TIME = re.compile(r"(?<=:)\d{13}\b")


@dataclass(frozen=True)
class Copy:
    """One session that plays the recording."""

    number: int
    began: float

    @property
    def directory(self) -> str:
        return DIRECTORY.replace("?", str(self.number % 10))

    def fill(self, text: str) -> str:
        return (
            text.replace(NUMBER, f"{self.number:06}")
            .replace(DIRECTORY, self.directory)
            .replace(SECOND, str(int(self.began) - 1))
            .replace(STAMP, f"{int(self.began * 1000) % 2**36:09x}")
        )


@dataclass(frozen=True)
class Stage:
    """The events up to a point of the turn, and what the server's lists say there, as JSON."""

    events: list[str]
    info: str
    messages: str
    ask: str | None
    busy: bool


class Recording:
    def __init__(self, events: list[str]):
        kinds = [json.loads(event)["payload"]["type"] for event in events]
        self.word = events[kinds.index("message.part.delta")]
        self.asked = events[kinds.index("permission.asked")]
        self.replied = events[kinds.index("permission.replied")]
        self.writing = _stage(events[: events.index(self.word) + 1])
        self.asking = self.shortened(events[: events.index(self.replied)], words=1)
        self.finished = _stage(events)

    @staticmethod
    def shortened(events: list[str], words: int) -> Stage:
        """With all but the first `words` of the streamed words left out."""
        streamed = [event for event in events if '"message.part.delta"' in event]
        dropped = set(streamed[words:])
        return _stage([event for event in events if event not in dropped])


def _stage(events: list[str]) -> Stage:
    info, messages, parts, ask, busy = None, {}, {}, None, False
    for payload in (json.loads(event)["payload"] for event in events):
        data = payload.get("properties")
        match payload["type"]:
            case "session.created" | "session.updated":
                info = data["info"]
            case "session.status":
                busy = data["status"]["type"] != "idle"
            case "message.updated":
                messages[data["info"]["id"]] = data["info"]
            case "message.part.updated":
                parts[data["part"]["id"]] = data["part"]
            case "permission.asked":
                ask = json.dumps(data)
            case "permission.replied":
                ask = None
    listed = [
        {"info": message, "parts": [part for part in parts.values() if part["messageID"] == key]}
        for key, message in messages.items()
    ]
    return Stage(events, json.dumps(info), json.dumps(listed), ask, busy)


def record(agent) -> Recording:
    """The model writes, asks to run a command, is allowed to, and writes again."""
    events = []
    with (
        httpx.Client(timeout=90, trust_env=False) as client,
        connect_sse(client, "GET", f"{agent.url}/global/event") as source,
    ):
        stream = source.iter_sse()
        next(stream)
        run = agent.start(Together(Stream(0, WORDS), Shell("touch done")), Stream(0, WORDS))
        for event in stream:
            if run.id in event.data:
                events.append(event.data)
            kind = event.json()["payload"]["type"]
            if kind == "permission.asked":
                agent.approve(run)
            elif kind == "session.idle":
                break
    text = "\n".join(events).replace(str(run.directory), DIRECTORY)
    text = _ASK_ID.sub(f'"per_{STAMP}', _ID.sub(rf'\1{NUMBER}"', text))
    # The turn's times keep their order, within one second.
    times = sorted(set(_TIME.findall(text)))
    return Recording(_TIME.sub(lambda t: f"{SECOND}{times.index(t[0]):03}", text).split("\n"))
