"""Match the command that an agent says it runs to a process."""

import os
import re
from contextlib import suppress
from pathlib import PurePath

import psutil

_QUOTING = re.compile(r"""[\s'"\\]""")
_WORD = re.compile(r"[\w.+@-]+")
_COMPARED = 1_000  # characters; agents and plugins cut a longer command
# An agent's MCP and language servers are run by these too, so the name alone proves nothing.
_RUNNER = re.compile(r"(ba|da|z|fi)?sh|env|node|bunx?|deno|np[mx]|uvx?|python[\d.]*|java|docker")


def runs(process: psutil.Process, line: str) -> bool:
    """Whether its arguments hold the line, as a shell's or a sandbox's do, however requoted."""
    wanted = _QUOTING.sub("", line[:_COMPARED].removesuffix("…"))
    with suppress(psutil.Error):
        return bool(wanted) and wanted in _QUOTING.sub("", "".join(process.cmdline()))
    return False


def became(process: psutil.Process, line: str) -> bool:
    """Whether it is a shell that has replaced itself with the line's last program.

    The line is then gone, its arguments may be expanded, and a script has its interpreter in front.
    What remains is that it leads a process group, and that the line names its program or script.
    """
    with suppress(psutil.Error, OSError):
        if os.getpgid(process.pid) != process.pid:
            return False
        if is_part(process, line):
            return True
        words = " ".join(process.cmdline()).split()  # npm makes one string of its own
        program, first, *_ = [*(word for word in words if not word.startswith("-")), "", ""]
        program, named = PurePath(program).name, set(_WORD.findall(line))
        if not _RUNNER.fullmatch(program) or len(words) == 1:
            return program in named or process.name() in named
        if "/" in first:
            return PurePath(first).name in named
        return program in named and first in named
    return False


def is_part(process: psutil.Process, line: str) -> bool:
    """Whether the line holds its whole command line."""
    with suppress(psutil.Error):
        seen = _QUOTING.sub("", "".join(process.cmdline()))
        return len(seen) > len(process.name()) and seen in _QUOTING.sub("", line)
    return False
