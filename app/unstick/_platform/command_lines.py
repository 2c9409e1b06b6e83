"""Match the command that an agent says it runs to a process."""

import os
import re
from contextlib import suppress
from pathlib import PurePath

import psutil

from unstick._platform.processes import is_ours

_QUOTING = re.compile(r"""[\s'"\\]""")
_WORD = re.compile(r"[\w.+@-]+")
_IN_BACKGROUND = re.compile(r"(?<![&>|])&(?![&>])")
_SEPARATOR = re.compile(r"[;\n]|&&|\|\|")
_COMPARED = 1_000  # characters; agents and plugins cut a longer command
# An agent's MCP and language servers are run by these too, so the name alone proves nothing.
_RUNNER = re.compile(r"(ba|da|z|fi)?sh|env|node|bunx?|deno|np[mx]|uvx?|python[\d.]*|java|docker")


def runs(process: psutil.Process, line: str) -> bool:
    """Whether its arguments hold the line, as a shell's or a sandbox's do, however requoted."""
    known = line[:_COMPARED].removesuffix("…")
    wanted, words = _QUOTING.sub("", known), _words(known)
    ends = {*words[:1], *words[-1:]} if known == line else set()  # `make` is not in `cmake`
    with suppress(psutil.Error):
        seen = " ".join(process.cmdline())
        return bool(wanted) and wanted in _QUOTING.sub("", seen) and ends <= set(_words(seen))
    return False


def likeness(process: psutil.Process, line: str) -> int:
    """For choosing among several that match. A shell can become only its last command."""
    with suppress(psutil.Error):
        seen, last = set(_words(" ".join(process.cmdline()))), _SEPARATOR.split(line.strip())[-1]
        return 1000 * len(seen.intersection(_words(last))) + len(seen.intersection(_words(line)))
    return 0


def _words(text: str) -> list[str]:
    return _WORD.findall(text.replace("\\", ""))


def became(process: psutil.Process, line: str) -> bool:
    """Whether it is a shell that has replaced itself with the line's last program."""
    with suppress(psutil.Error, OSError):
        return os.getpgid(process.pid) == process.pid and _is_named(process, line)
    return False


def was_left_by(process: psutil.Process, line: str) -> bool:
    """Whether it may be what the line put in the background, given that its shell has ended."""
    with suppress(psutil.Error):
        return bool(_IN_BACKGROUND.search(line)) and is_ours(process) and _is_named(process, line)
    return False


def _is_named(process: psutil.Process, line: str) -> bool:
    """Its arguments may have been expanded, and a script has its interpreter in front."""
    words = " ".join(process.cmdline()).split()  # npm makes one string of its own
    if not words:  # it is in the middle of starting, or has ended
        return False
    if words[1:] and _QUOTING.sub("", "".join(words)) in _QUOTING.sub("", line):
        return True
    program, first, *_ = [*(word for word in words if not word.startswith("-")), "", ""]
    program, named = PurePath(program).name, set(_words(line))
    if not _RUNNER.fullmatch(program) or len(words) == 1:
        return program in named or process.name() in named
    if "/" in first:
        return PurePath(first).name in named
    return program in named and first in named
