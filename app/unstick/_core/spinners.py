"""Tell a spinner from output. A hung `curl` redraws its meter every second, for ever."""

import re

from unstick._core.text import unstyled

# A carriage return or backspace, or a sequence that moves the cursor back or clears the line.
_REDRAW = re.compile(r"\r(?!\n)|\x08+|\x1b\[\d*[GDK]")
_MOTION = re.compile(
    r"""
      \d+(?::\d\d)+ | \b\d+(?:\.\d+)?\ ?(?:m?s|m|h|secs?|seconds?)\b  # a clock
    | [\s.|/\\⠀-⣿◐-◓◜-◡◰-◷▖-▟←-↙✢✳✶✻✽·…-]
    """,
    re.VERBOSE,
)


def is_redraw(before: str, after: str) -> bool:
    """Whether a command only drew its last line again, with no more than a glyph or clock moved.

    Each is all its output so far, or the end of that.
    """
    above, _, line = after.rpartition("\n")
    was_above, _, was_line = before.rpartition("\n")
    if not _REDRAW.search(line):
        return False
    frames, earlier = _REDRAW.split(line), _REDRAW.split(was_line)
    if not was_above.endswith(above):  # it has begun a new line
        return False
    if line.startswith(was_line) and len(frames) == len(earlier):  # it has added to this one
        return False
    return len(earlier) > 1 and _shown(frames) == _shown(earlier)


def _shown(frames: list[str]) -> str:
    drawn = (text for frame in reversed(frames) if (text := unstyled(frame).strip()))
    return _MOTION.sub("", next(drawn, ""))
