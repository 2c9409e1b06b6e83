"""Find a SessionStart hook that still runs. Claude Code holds the first prompt until it ends."""

from contextlib import suppress
from pathlib import PurePath

import psutil

from unstick._adapters.reporting.reports import Phase
from unstick._core.text import one_line


def start_hooks(agent: psutil.Process) -> list[psutil.Process]:
    """Claude Code 2.1.358 gives each a file for its variables, named for the event."""
    found = []
    with suppress(psutil.Error):
        for child in agent.children():
            with suppress(psutil.Error):
                file = PurePath(child.environ().get("CLAUDE_ENV_FILE", ""))
                if file.name.startswith("sessionstart-hook-"):
                    found.append(child)
    return found


def hook_phase(agent: psutil.Process, at: float) -> Phase | None:
    for hook in start_hooks(agent):
        with suppress(psutil.Error):
            words = hook.cmdline()
            command = one_line(" ".join(words[2:] if words[1:2] == ["-c"] else words), 150)
            name = f"running its SessionStart hook `{command}`"
            return Phase(name, at, waits_for="hook", subject=f"SessionStart: {command}")
    return None
