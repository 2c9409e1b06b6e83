"""A model provider on loopback that plays scripts, in whichever wire format an agent speaks."""

import itertools
import json
import re
import time
import uuid
from abc import ABC, abstractmethod
from collections.abc import Callable

from tests.live.bed import script as moves
from tests.live.bed.script import Script, strings_in
from tests.support.loopback import Handler, LoopbackServer

_MARK = re.compile(r"Play script-[0-9a-f]{12}")
_KEEPALIVE_EVERY = 0.5


def sse(data, event=None) -> bytes:
    name = f"event: {event}\n" if event else ""
    return f"{name}data: {json.dumps(data)}\n\n".encode()


class Wire(ABC):
    """One streamed answer in a provider's format. Each method returns the bytes to send."""

    def __init__(self, path: str, request: dict):
        self.path = path
        self.request = request

    def prompts(self) -> list[str]:
        """The user's texts, oldest first; none for a side request, such as one for a title."""
        if not self.request.get("tools"):  # nor has OpenCode 1's or pi's request to compact
            texts = strings_in(self.request.get("messages"))
            return texts if any("You are a context summarization" in t for t in texts) else []
        messages = self.request.get("messages") or self.request.get("input")
        return strings_in([m.get("content") for m in messages if m.get("role") == "user"])

    def plain_answer(self) -> dict | None:
        """The JSON for a request that wants no stream, such as a token count."""
        return None

    def begin(self) -> bytes:
        return b""

    def keepalive(self) -> bytes:
        return b": keepalive\n\n"

    def error(self, status: int, message: str) -> dict:
        kind = "rate_limit_error" if status == 429 else "invalid_request_error"
        return {"type": "error", "error": {"type": kind, "message": message}}

    @abstractmethod
    def text(self, delta: str) -> bytes: ...

    @abstractmethod
    def call(self, call_id: str, tool: moves.Tool) -> bytes: ...

    @abstractmethod
    def end(self) -> bytes: ...


class ChatCompletions(Wire):
    """OpenAI's `POST /v1/chat/completions`."""

    calls = 0

    def text(self, delta):
        return self._chunk({"role": "assistant", "content": delta})

    def call(self, call_id, tool):
        function = {"name": tool.name, "arguments": json.dumps(tool.arguments)}
        call = {"index": self.calls, "id": call_id, "type": "function", "function": function}
        self.calls += 1
        return self._chunk({"role": "assistant", "tool_calls": [call]})

    def end(self):
        usage = {"prompt_tokens": 1000, "completion_tokens": 100, "total_tokens": 1100}
        finish = "tool_calls" if self.calls else "stop"
        return self._chunk({}, finish, usage=usage) + b"data: [DONE]\n\n"

    def _chunk(self, delta, finish=None, **more):
        choices = [{"index": 0, "delta": delta, "finish_reason": finish}]
        head = {"id": "chat", "object": "chat.completion.chunk", "created": 1, "model": "m"}
        return sse({**head, "choices": choices, **more})


class ScriptedModel(LoopbackServer):
    """Answers each request with the next move of the last script that its prompts name."""

    def __init__(self, wire: type[Wire], to_tool: Callable[[moves.Call], moves.Tool]):
        super().__init__()
        self.requests: list[dict] = []  # side requests too
        self._wire = wire
        self._to_tool = to_tool
        self._scripts: dict[str, Script] = {}

    def learn(self, script: Script) -> Script:
        """From now on, play `script` to the session that is given `script.prompt`."""
        self._scripts[script.prompt] = script
        return script

    def serve(self, request: Handler):
        body = json.loads(request.read_body() or "{}")
        self.requests.append(body)
        wire = self._wire(request.path, body)
        if (answer := wire.plain_answer()) is not None:
            request.answer(200, "application/json", json.dumps(answer).encode())
            return
        marks = _MARK.findall("\n".join(wire.prompts()))
        script = self._scripts[marks[-1]] if marks else Script(moves.Say("A scripted session"))
        try:
            self._respond(request, wire, self._next_move(script, body))
        except ConnectionError:
            script.hung_up.set()

    def _next_move(self, script, body):
        return script.next_move(body)

    def _respond(self, request, wire, move):
        match move:
            case moves.RateLimit(retry_after):
                body = json.dumps(wire.error(429, "rate limited")).encode()
                request.answer(429, "application/json", body, {"retry-after": retry_after})
            case moves.HttpError(status, message):
                request.answer(
                    status, "application/json", json.dumps(wire.error(status, message)).encode()
                )
            case _:
                request.begin(200, "text/event-stream")
                request.wfile.write(wire.begin())
                for chunk in self._play(wire, move):
                    if self.closing.is_set():
                        return
                    request.wfile.write(chunk)
                request.wfile.write(wire.end())

    def _play(self, wire, move):
        match move:
            case moves.Empty():
                pass
            case moves.Say(text):
                yield wire.text(text)
            case moves.Stream():
                for n in itertools.islice(itertools.count(), move.count):
                    yield wire.text(type(move.word)(move.word.replace("{n}", str(n))))
                    if move.release.is_set():
                        break
                    time.sleep(move.every)
            case moves.Hang():
                if move.after:
                    yield wire.text(move.after)
                while not move.release.wait(_KEEPALIVE_EVERY):
                    yield wire.keepalive() if move.keepalives else b""
                yield from self._play(wire, move.then)
            case moves.Together():  # in one write, so that no pause can come between them
                yield b"".join(chunk for call in move.calls for chunk in self._play(wire, call))
            case _:
                if isinstance(move, moves.Subagent):
                    self.learn(move.script)
                tool = move if isinstance(move, moves.Tool) else self._to_tool(move)
                yield wire.call(f"call_{uuid.uuid4().hex[:12]}", tool)
