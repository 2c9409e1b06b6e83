"""An OpenCode 1 server made of a recording, for more sessions and events than a real one can run.

Its lists agree with its stream, so Unstick polls it as it does the real one.
"""

import itertools
import json
import threading
import time
from contextlib import contextmanager, suppress
from urllib.parse import parse_qsl, urlsplit

from tests.benchmarks.recording import Copy, Recording, Stage
from tests.support.loopback import Handler, LoopbackServer

_AT_ONCE = 25  # sessions whose events are interleaved in a flood
_HEARTBEAT = json.dumps({"payload": {"type": "server.heartbeat", "properties": {}}})


class _KeptAlive(Handler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True


def _chunk(event: str) -> str:
    """The real server sends each event as an HTTP chunk of its own, which costs a client most."""
    return f"{len(event) + 8:x}\r\ndata: {event}\n\n\r\n"


class Replay(LoopbackServer):
    def __init__(self, recording: Recording):
        self.recording = recording
        self.subscriptions = 0
        self._id = json.loads(recording.writing.info)["id"]
        self._sessions: dict[int, tuple[Copy, Stage]] = {}
        self._asks: dict[int, str] = {}
        self._streams = []
        self._sending = threading.Lock()
        super().__init__()
        self.RequestHandlerClass = _KeptAlive

    def begin(self, count: int, stage: Stage) -> list[Copy]:
        """Start sessions, and play them as far as `stage`."""
        first = len(self._sessions)
        copies = [Copy(number, time.time()) for number in range(first, first + count)]
        template = "\0".join(map(_chunk, stage.events))
        plays = [copy.fill(template).split("\0") for copy in copies]
        self._sessions |= {copy.number: (copy, stage) for copy in copies}
        self._asks |= {copy.number: copy.fill(stage.ask) for copy in copies if stage.ask}
        self._send("".join(itertools.chain.from_iterable(zip(*plays, strict=True))))
        return copies

    def flood(self, count: int, stage: Stage) -> int:
        """Play sessions as fast as the clients read. Returns the number of events."""
        for _ in range(count // _AT_ONCE):
            self.begin(_AT_ONCE, stage)
        return count // _AT_ONCE * _AT_ONCE * len(stage.events)

    def ask(self, session: Copy, command="touch done") -> str:
        """Raise a new ask in a running session, and return its id."""
        event = Copy(session.number, time.time()).fill(self.recording.asked)
        event = event.replace("touch done", command)
        ask = json.loads(event)["payload"]["properties"]
        self._asks[session.number] = json.dumps(ask)
        self._send(_chunk(event))
        return ask["id"]

    def answer(self, session: Copy):
        event = json.loads(session.fill(self.recording.replied))
        ask = json.loads(self._asks.pop(session.number))
        event["payload"]["properties"]["requestID"] = ask["id"]
        self._send(_chunk(json.dumps(event)))

    @contextmanager
    def writing(self, sessions: list[Copy], rate: int):
        """Meanwhile these sessions stream `rate` words a second between them.

        Each word is new, or Unstick would rightly list the sessions as looping.
        """
        event = json.loads(self.recording.word)
        event["payload"]["properties"]["delta"] = "w<count> "
        template = json.dumps(event, separators=(",", ":"))
        events = itertools.cycle([copy.fill(template) for copy in sessions])
        words = (_chunk(each.replace("<count>", str(n))) for n, each in enumerate(events))
        stop, began, sent = threading.Event(), time.monotonic(), 0

        def write():
            nonlocal sent
            while not stop.wait(0.005):
                due = int((time.monotonic() - began) * rate) - sent
                self._send("".join(itertools.islice(words, due)))
                sent += due

        writer = threading.Thread(target=write)
        writer.start()
        try:
            yield
        finally:
            stop.set()
            writer.join()
        assert sent >= 0.95 * rate * (time.monotonic() - began), "a client held the stream back"

    def _send(self, text: str):
        data = text.encode()
        with self._sending:
            for stream in self._streams:
                with suppress(ConnectionError):
                    stream.write(data)

    def serve(self, request):
        address = urlsplit(request.path)
        if address.path != "/global/event":
            body = self._answer(address.path.split("/")[1:], dict(parse_qsl(address.query)))
            request.answer(200 if body else 404, "application/json", (body or "{}").encode())
            return
        request.begin(200, "text/event-stream", {"transfer-encoding": "chunked"})
        with self._sending:
            request.wfile.write(_chunk(_HEARTBEAT.replace("heartbeat", "connected")).encode())
            self._streams.append(request.wfile)
            self.subscriptions += 1
        try:
            while not self.closing.wait(10):
                with self._sending:
                    request.wfile.write(_chunk(_HEARTBEAT).encode())
        finally:
            with self._sending:
                self._streams.remove(request.wfile)

    def _answer(self, route: list[str], query: dict) -> str | None:
        def here():
            everything = list(self._sessions.values())
            return [c for c, s in everything if s.busy and c.directory == query["directory"]]

        match route:
            case ["global", "health"]:
                version = json.loads(self.recording.writing.info)["version"]
                return json.dumps({"healthy": True, "version": version})
            case ["experimental", "session"]:
                newest = list(self._sessions.values())[::-1][: int(query["limit"])]
                return f"[{','.join(copy.fill(stage.info) for copy, stage in newest)}]"
            case ["session", "status"]:
                return json.dumps({copy.fill(self._id): {"type": "busy"} for copy in here()})
            case ["permission"]:
                return f"[{','.join(filter(None, (self._asks.get(c.number) for c in here())))}]"
            case ["question"]:
                return "[]"
            case ["session", session, *rest]:
                copy, stage = self._sessions[int(session[-6:])]
                return copy.fill(stage.messages if rest else stage.info)
        return None
