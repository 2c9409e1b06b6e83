"""What ACP has no word for, and some agents tell of in their own way: retries, errors, totals."""

import re
import time
from datetime import datetime
from typing import NamedTuple

from unstick_client._record import Json

# Gemini CLI 0.72 writes this as a thought.
_GEMINI = re.compile(r"\[Retry (\d{1,3})/\d+\] (.*)\. Retrying in (\d{1,6})s\.\.\.", re.DOTALL)
_MESSAGE = re.compile(r'"message":\s*"([^"]+)"')
# Copilot CLI 1.0 writes its own notices as if its model had, but each in one piece.
_NOTICE = re.compile(r"(Info|Warning|Error): \S+")
_RETRYING = "Info: Request failed due to a transient API error. Retrying..."
STOPPED_AT_A_REJECT = "Info: Operation cancelled by user"


class Retry(NamedTuple):
    attempt: int
    error: str
    next_at: float | None


def retry_in(update: Json, last_attempt: int) -> Retry | None:
    match update:
        case {  # OpenCode 2.2
            "_meta": {
                "opencode/retry": {
                    "attempt": int(attempt),
                    "nextRetryAt": str(when),
                    "error": {"message": str(error)},
                }
            }
        }:
            return Retry(attempt, error, datetime.fromisoformat(when).timestamp())
        case {"sessionUpdate": "agent_thought_chunk", "content": {"text": str(text)}}:
            if told := _GEMINI.fullmatch(text):
                return Retry(int(told[1]) + 1, plain_error(told[2]), time.time() + int(told[3]))
        case {"sessionUpdate": "agent_message_chunk", "content": {"text": text}} if (
            text == _RETRYING
        ):
            return Retry(last_attempt + 1, "a transient API error", None)
    return None


def is_compacting(update: Json) -> bool | None:
    """None if the update does not say."""
    match update:
        case {"_meta": {"opencode/compaction": {"status": status}}}:  # OpenCode 2.2
            return bool(status == "started")
    return None


def plain_error(text: str) -> str:
    """Gemini CLI 0.72 passes on its provider's whole JSON answer as an error's message."""
    inner = _MESSAGE.search(text) if text.startswith("{") else None
    return inner[1] if inner else text


def is_notice(agent: str, chunk: str) -> bool:
    return _is_copilot(agent) and bool(_NOTICE.match(chunk))


def error_in(notice: str) -> str:
    return notice.removeprefix("Error: ") if notice.startswith("Error: ") else ""


def gives_running_totals(agent: str) -> bool:
    """Of tokens, since it opened the session. Others give those of the turn alone."""
    return _is_copilot(agent)


def remembers_cancelled_turns(agent: str) -> bool:
    """Known to, even if the cancel breaks off a model request and not a call."""
    return _is_copilot(agent) or "opencode" in agent.lower()


def forgets_cancelled_turns(agent: str) -> bool:
    """If a cancel breaks off a model request, Gemini CLI 0.72 drops the turn, prompt and all."""
    return "gemini" in agent.lower()


def awaits_background_commands(agent: str) -> bool:
    """Once its model has answered, Copilot CLI 1.0 keeps the turn open until they have ended."""
    return _is_copilot(agent)


def _is_copilot(agent: str) -> bool:
    return "copilot" in agent.lower()
