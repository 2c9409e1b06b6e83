"""What a Write or an Edit would do to the file on disk, as a unified diff."""

import difflib
import os
from collections.abc import Mapping
from itertools import compress, count
from operator import ne
from pathlib import Path
from typing import Any, NamedTuple

from unstick._core.model.size_caps import MAX_DIFF

_CONTEXT = 3
_LONGEST_COMPARED = 500  # lines; difflib is quadratic


class Change(NamedTuple):
    diff: str
    caveat: str = ""  # why the diff is not the whole story


def written(path: str, shown: str, given: Mapping[str, Any]) -> Change:
    before = _read(path) if os.path.lexists(path) else ""
    diff = unified(shown, before or "", _text(given.get("content")))
    if before is None:
        return Change(diff, "It replaces a file that is too large to compare, or unreadable.")
    return Change(diff)


def edited(path: str, shown: str, given: Mapping[str, Any]) -> Change:
    old, new = _text(given.get("old_string")), _text(given.get("new_string"))
    every = bool(given.get("replace_all"))
    before = _read(path) if old else ""
    if before is not None and old in before:
        # Claude Code 2.1.358 takes the line's end along with text that it deletes.
        if not new and not old.endswith("\n") and f"{old}\n" in before:
            old += "\n"
        times = before.count(old) if every and old else 1
        if times * len(new) <= MAX_DIFF:
            return Change(unified(shown, before, before.replace(old, new, times)))
    caveat = "Only the replaced text is shown."
    if every:
        caveat += " Every occurrence is replaced."
    return Change(unified(shown, old, new), caveat)


def unified(name: str, old: str, new: str) -> str:
    before, after = (text.removesuffix("\n").split("\n") if text else [] for text in (old, new))
    # Only the stretch that differs is compared, with its context.
    skip = max(0, _common(before, after) - _CONTEXT)
    before, after = before[skip:], after[skip:]
    lead = _common(before, after)
    if tail := max(0, _common(before[lead:][::-1], after[lead:][::-1]) - _CONTEXT):
        before, after = before[:-tail], after[:-tail]
    groups: list[list[tuple[Any, int, int, int, int]]]
    if max(len(before), len(after)) <= _LONGEST_COMPARED:
        groups = list(difflib.SequenceMatcher(None, before, after).get_grouped_opcodes(_CONTEXT))
    else:
        groups = [[("equal", 0, lead, 0, lead), ("replace", lead, len(before), lead, len(after))]]
    lines = [f"--- {name}", f"+++ {name}"]
    for group in groups:
        first, last = group[0], group[-1]
        old_range = _range(skip + first[1], skip + last[2])
        lines.append(f"@@ -{old_range} +{_range(skip + first[3], skip + last[4])} @@")
        for kind, old_from, old_to, new_from, new_to in group:
            lines += _marked(" " if kind == "equal" else "-", before[old_from:old_to])
            lines += _marked("+", after[new_from:new_to]) if kind != "equal" else []
    return "\n".join(lines) if groups else ""


def _marked(mark: str, lines: list[str]) -> list[str]:
    return [mark + f"\n{mark}".join(lines)] if lines else []


def _common(one: list[str], other: list[str]) -> int:
    return next(compress(count(), map(ne, one, other)), min(len(one), len(other)))


def _range(start: int, stop: int) -> str:
    return f"{start + (stop > start)},{stop - start}"


def _text(value: object) -> str:
    return str(value or "").replace("\r\n", "\n")


def _read(path: str) -> str | None:
    file = Path(path)
    try:
        if file.is_file() and file.stat().st_size <= 4 * MAX_DIFF:
            return _text(file.read_bytes().decode("utf-8-sig", "replace"))
    except (OSError, ValueError):
        pass
    return None
