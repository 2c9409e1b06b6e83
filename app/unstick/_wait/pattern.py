"""A model's regular expression, compiled and run within bounds."""

import regex

from unstick._wait.arguments import ArgumentError

_SEARCH_SECONDS = 1.0
_MAX_UNROLLED = 50_000
# g and u are JavaScript's, and change nothing here.
_FLAGS = {"i": regex.I, "m": regex.M, "s": regex.S, "g": 0, "u": 0}
_TOKEN = regex.compile(r"\\.|\[\^?\]?(?:\\.|\[:\w+:\]|[^]\\])*+\]|\{([0-9]+)[,}]|.", regex.S)
_COMMENT_OR_VERBOSE = regex.compile(r"\(\?(#|[a-zA-Z01]*x[-a-zA-Z01]*[:)])")


class Pattern:
    def __init__(self, source: str, letters: str) -> None:
        flags = 0
        for letter in "".join(letters.lower().split()):
            if letter not in _FLAGS:
                raise ArgumentError(f"text_pattern_flags may hold i, m and s, not {letter!r}")
            flags |= _FLAGS[letter]
        if _unrolled_size(source) > _MAX_UNROLLED:
            raise ArgumentError(
                "until_text_pattern repeats too many times: use + or smaller counts"
            )
        try:
            self._compiled = regex.compile(source, flags, cache_pattern=False)
        except (regex.error, ValueError, KeyError, RecursionError) as error:
            raise ArgumentError(
                f"until_text_pattern is not a regular expression: {error}"
            ) from None

    def search(self, text: str) -> str | None:
        """The first match. Releases the GIL, so a thread running it holds nothing else up."""
        try:
            found = self._compiled.search(text, timeout=_SEARCH_SECONDS, concurrent=True)
        except (TimeoutError, MemoryError):
            raise ArgumentError(
                "until_text_pattern takes too long to match: simplify it, or lower text_tail_bytes"
            ) from None
        return found[0] if found else None


def _unrolled_size(source: str) -> int:
    """Compiling has no timeout and writes `x{n}` out n times, so nested counts take gigabytes."""
    groups, last = [0], 0  # the size of each open group, and of what a count would repeat
    for token in _TOKEN.finditer(source):
        if token[0] == "(":
            if _COMMENT_OR_VERBOSE.match(source, token.start()):  # these could hide a count
                raise ArgumentError("until_text_pattern may not use comments or verbose mode")
            groups.append(0)
            continue
        if token[0] == ")" and len(groups) > 1:
            last = groups.pop() + 1
        elif token[1]:
            last *= int(token[1]) or 1
        elif token[0] == "+":
            last *= 2
        else:
            last = 1
        groups[-1] += last
    return sum(groups)
