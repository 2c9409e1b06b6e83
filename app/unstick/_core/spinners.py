"""Tell a spinner from output. A hung `curl` redraws its meter every second, for ever."""

import re
from typing import NamedTuple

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
    now, then = _latest(frames), _latest(earlier)
    if len(earlier) < 2 or not now or not then:
        return len(earlier) > 1 and not now
    if line.startswith(was_line) and len(frames) == len(earlier) and not then.half_drawn:
        return False  # it has added to a whole frame
    return now.gist in (then.gist, "")


class _Frame(NamedTuple):
    gist: str  # without what moves in it
    half_drawn: bool  # the next one is, and so far says nothing new


def _latest(frames: list[str]) -> _Frame | None:
    """The last that shows anything. `curl` writes a byte at a time, so a text may end anywhere."""
    drawn = (text for frame in reversed(frames) if (text := unstyled(frame).strip()))
    last, before = next(drawn, ""), next(drawn, "")
    begun = _MOTION.sub("", last.rstrip("0123456789:."))  # half a clock is not known for one
    if len(last) < len(before) and (gist := _MOTION.sub("", before)).startswith(begun):
        return _Frame(gist, half_drawn=True)
    return _Frame(_MOTION.sub("", last), not unstyled(frames[-1]).strip()) if last else None
