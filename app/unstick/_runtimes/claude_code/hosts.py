"""Claude Code with no terminal of its own: under an editor or the SDK, or as `claude --bg`."""

from contextlib import suppress
from itertools import pairwise
from urllib.parse import quote

import psutil

from unstick._core.model.events import Terminal
from unstick._runtimes.claude_code.listing import Listed
from unstick._runtimes.claude_code.settings import words_of

# By the first word of its process's name: what it is called, and the scheme of its links.
_EDITORS = {
    "code-insiders": ("VS Code Insiders", "vscode-insiders"),
    "codium": ("VSCodium", "vscodium"),
    "code": ("VS Code", "vscode"),
    "cursor": ("Cursor", "cursor"),
}


def is_hosted(process: psutil.Process) -> bool:
    """Whether a program feeds it prompts, so that unlike `claude -p` it outlives a turn."""
    with suppress(psutil.Error):
        return ("--input-format", "stream-json") in pairwise(words_of(process.cmdline()))
    return False


def entrance(process: psutil.Process, listed: Listed | None, session: str) -> Terminal | None:
    """Where a person opens the session, if that is not the process's own terminal."""
    if listed and listed.kind == "bg":
        job = listed.job_id if listed.job_id.isalnum() else session
        return Terminal(process.pid, attach=f"claude attach {quote(job, safe='')}")
    if listed and listed.entrypoint == "claude-vscode":
        with suppress(psutil.Error):
            for parent in process.parents():
                if editor := _EDITORS.get(parent.name().lower().split(" ")[0]):
                    link = f"{editor[1]}://anthropic.claude-code/open?session={quote(session)}"
                    return Terminal(parent.pid, multiplexer=editor[0], link=link)
    return None
