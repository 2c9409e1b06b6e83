"""Match the command that an agent says it runs to a process."""

import os
import re
from contextlib import suppress
from pathlib import PurePath

import psutil

_QUOTING = re.compile(r"""[\s'"\\]""")
_WORD = re.compile(r"[\w.+@-]+")
_COMPARED = 1_000  # characters; agents and plugins cut a longer command
_SHELLS = frozenset({"sh", "bash", "dash", "zsh", "fish", "env"})


def runs(process: psutil.Process, line: str) -> bool:
    """Whether its arguments hold the line, as a shell's or a sandbox's do, however requoted."""
    wanted = _QUOTING.sub("", line[:_COMPARED].removesuffix("…"))
    with suppress(psutil.Error):
        return bool(wanted) and wanted in _QUOTING.sub("", "".join(process.cmdline()))
    return False


def became(process: psutil.Process, line: str) -> bool:
    """Whether it may be a shell that has replaced itself with the line's last program.

    The line is then gone, its arguments may be expanded, and a script has its interpreter in front.
    What remains is that it leads a process group, and that the line names its program or script.
    """
    with suppress(psutil.Error, OSError):
        if os.getpgid(process.pid) == process.pid:
            words = " ".join(process.cmdline()).split()  # npm makes one word of its title
            if words[1:] and _QUOTING.sub("", "".join(words)) in _QUOTING.sub("", line):
                return True
            names = {PurePath(word).name for word in words[:2] if not word.startswith("-")}
            return not ({process.name(), *names} - _SHELLS).isdisjoint(_WORD.findall(line))
    return False
