"""Text for people: durations in words, and an agent's text made safe to keep and show."""

import re

_SURROGATES = re.compile("[\ud800-\udfff]")
# Control, zero-width, bidirectional, line-separating and tag characters; not tab or newline.
_HIDDEN = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\xad\u061c\u180e\u200b-\u200f\u2028-\u202e\u2060-\u206f"
    "\ufeff\ufff9-\ufffb\ud800-\udfff\U000e0000-\U000e007f]"
)
_TERMINAL_STYLE = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")


def span(seconds: float) -> str:
    """A duration in its two largest units: `500ms`, `42s`, `4m 10s`, `1h 30m`, `2d`."""
    if 0 < seconds < 1:
        return f"{round(seconds * 1000)}ms"
    minutes, secs = divmod(max(0, round(seconds)), 60)
    hours, minutes = divmod(minutes, 60)
    days, hours = divmod(hours, 24)
    parts = [(days, "d"), (hours, "h"), (minutes, "m"), (secs, "s")]
    first = next((i for i, (n, _) in enumerate(parts) if n), 3)
    return " ".join(f"{n}{unit}" for n, unit in parts[first : first + 2] if n) or "0s"


def storable(text: str) -> str:
    """Replace lone surrogates, which JavaScript leaves when it cuts an emoji in two."""
    return text if text.isascii() else _SURROGATES.sub("\ufffd", text)


def clip(text: str, limit: int) -> str:
    """Storable text of at most `limit` characters, ending in an ellipsis if it was cut."""
    return storable(text if len(text) <= limit else text[: limit - 1] + "…")


def visible(text: str) -> str:
    """Spell out the characters that could hide or reorder what a person reads."""
    return _HIDDEN.sub(lambda found: f"⟨U+{ord(found[0]):04X}⟩", text)


def one_line(text: str, limit: int = 200) -> str:
    """Visible text on a single line, for a label, log line or terminal."""
    return clip(visible(text.strip()[: limit + 1]).replace("\n", " ⏎ ").replace("\t", " "), limit)


def unstyled(output: str) -> str:
    """A command's output without terminal colours, and with its line endings made plain."""
    return _TERMINAL_STYLE.sub("", output).replace("\r\n", "\n").replace("\r", "\n")
