"""OpenAI's `POST /v1/responses`, as Codex speaks it."""

import json
import uuid

from tests.live.bed.model import Wire, sse
from tests.live.bed.script import strings_in


class Responses(Wire):
    def __init__(self, path, request):
        super().__init__(path, request)
        self._message = None
        self._text = ""

    def prompts(self):
        # A multi-agent v2 subagent gets its task as a message from another agent.
        tasks = [item for item in self.request["input"] if item.get("type") == "agent_message"]
        if "Generate a concise, single-line task title" in json.dumps(self.request["input"][-1]):
            return []
        users = [item for item in self.request["input"] if item.get("role") == "user"]
        return strings_in([item["content"] for item in users + tasks])

    def begin(self):
        return self._event("created", response={"id": "response"})

    def text(self, delta):
        opening = b""
        if not self._message:
            self._message = {"type": "message", "id": f"msg_{uuid.uuid4().hex}"}
            self._message |= {"role": "assistant", "content": []}
            opening = self._event("output_item.added", item=self._message)
        self._text += delta
        return opening + self._event("output_text.delta", delta=delta)

    def call(self, call_id, tool):
        item = {"type": "function_call", "call_id": call_id, "name": tool.name}
        item["arguments"] = json.dumps(tool.arguments)
        if tool.namespace:
            item["namespace"] = tool.namespace
        if tool.name == "exec":  # code mode's one tool takes JavaScript as it is
            item = {"type": "custom_tool_call", "call_id": call_id, "name": "exec"}
            item["input"] = tool.arguments["code"]
        return self._close_message() + self._event("output_item.done", item=item)

    def end(self):
        usage = {"input_tokens": 1000, "output_tokens": 100, "total_tokens": 1100}
        response = {"id": "response", "usage": usage}
        return self._close_message() + self._event("completed", response=response)

    def _close_message(self):
        if not self._message:
            return b""
        item = self._message | {"content": [{"type": "output_text", "text": self._text}]}
        self._message, self._text = None, ""
        return self._event("output_item.done", item=item)

    def _event(self, name, **fields):
        return sse({"type": f"response.{name}", **fields}, f"response.{name}")
