"""Name why a host's command did not lead to a relay, and what would mend it."""

import shlex

from unstick._core.model.config import Host
from unstick._core.text import one_line
from unstick._hosts import ssh

_NOT_FOUND = 127  # a shell's exit status


def explain(host: Host, status: int | None, errors: str) -> str:
    """`errors` is what the command wrote to its standard error."""
    last = one_line(next((line for line in errors.splitlines()[::-1] if line.strip()), ""), 300)
    login = shlex.join(ssh.login(host) or host.command)
    if "REMOTE HOST IDENTIFICATION HAS CHANGED" in errors:
        return f"its host key has changed; run `{login}` in a terminal to see ssh's warning"
    if "Host key verification failed" in errors:
        return f"its host key is not known yet; run `{login}` in a terminal once, and check the key"
    if ssh.login(host) and ("Permission denied (" in errors or "Too many authentication" in errors):
        return (
            "it accepts no key of yours, and Unstick cannot ask for a password or passphrase; "
            "install a key with ssh-copy-id, or unlock yours with ssh-add"
        )
    if status == _NOT_FOUND or "executable file not found" in errors:
        return (
            "`unstick` is not on its PATH for commands; install Unstick there, or give its full "
            f"path in this host's `command` ({last})"
        )
    if "No such command 'relay'" in errors:
        return "its Unstick is too old to talk to this one; upgrade it there"
    return last.removeprefix("Error: ").removesuffix(".") or "the connection was closed"
