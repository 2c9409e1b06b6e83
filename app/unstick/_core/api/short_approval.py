"""What may be approved or answered from a short text, such as a notification's."""

from dataclasses import asdict
from typing import cast

from unstick._core.api import ask_text
from unstick._core.api.rows import AskRow
from unstick._core.model.asks import Ask
from unstick._core.secrets import mask
from unstick._core.text import one_line

MAX_APPROVABLE = 120
MAX_QUESTION = 400
MAX_OPTIONS = 3  # a phone's message has three buttons


def whole_text(ask: AskRow) -> str:
    """All that a reply would cover, if a few lines show it as it is. Otherwise nothing."""
    questions = ask["questions"]
    if len(questions) == 1 and not questions[0]["multiple"] and not ask["truncated"]:
        options = [
            f"{number}. {option['label']}: {option['description']}".removesuffix(": ")
            for number, option in enumerate(questions[0]["options"], 1)
        ]
        lines = [questions[0]["text"], *filter(None, [ask["detail"]]), *options]
        text = "\n".join(one_line(line, MAX_QUESTION + 1) for line in lines)
        fits = 0 < len(options) <= MAX_OPTIONS and len(text) <= MAX_QUESTION
    elif ask["subject"] == "shell" and ask["command"] and not (ask["diff"] or ask["truncated"]):
        lines = [*ask_text.parts(ask).values(), *ask_text.reach(ask)]
        text = "\n".join(line.strip(" ") for line in lines)
        literal = text == "\n".join(one_line(line, MAX_APPROVABLE) for line in lines)
        fits = literal and len(text) <= MAX_APPROVABLE
    else:
        return ""
    return text if fits and mask(text) == text else ""


def fits_a_message(ask: Ask, directory: str) -> bool:
    """`whole_text`'s verdict on an ask from a session in `directory`, before it is a row."""
    renamed = {"subject": ask.kind.value, "acts_in": ask.directory, "directory": directory}
    return bool(whole_text(cast(AskRow, asdict(ask) | renamed)))
