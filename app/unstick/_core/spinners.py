"""Tell a spinner from output. A hung `curl` redraws its meter every second, for ever."""

import re
from itertools import islice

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
    if not was_above.endswith(above):  # it has begun a new line
        return False
    frames, earlier = _REDRAW.split(line), _REDRAW.split(was_line)
    if len(earlier) < 2 or not (now := _latest(frames)) or not (then := _latest(earlier)):
        return len(earlier) > 1 and not _latest(frames)
    if line.startswith(was_line) and len(frames) == len(earlier):  # it has added to this frame
        return now[0] != then[0] and now[0] in then
    # Either text may end in the middle of a frame.
    return any(frame.startswith(now[0]) for frame in then)


def _latest(frames: list[str]) -> list[str]:
    """The last two that show anything, the last first, without what moves in them."""
    drawn = (text for frame in reversed(frames) if (text := unstyled(frame).strip()))
    return [_MOTION.sub("", text) for text in islice(drawn, 2)]
