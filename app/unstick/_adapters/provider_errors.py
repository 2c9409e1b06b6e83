"""Recognise a provider's error where an agent passes on only its words."""

import re

_FULL_CONTEXT = re.compile(
    r"context[ _-]?(length|window|size)\W.{0,40}exceed|context_length_exceeded"
    r"|exceed.{0,40}context (length|window|size|limit)|maximum context length"
    r"|(prompt|input) is too long|input token count .{0,40}exceeds"
    r"|prompt token count of \d+ exceeds",
    re.IGNORECASE,
)


def is_full_context(error: str) -> bool:
    """Whether it says that the conversation no longer fits the model."""
    return bool(_FULL_CONTEXT.search(error[:4000]))
