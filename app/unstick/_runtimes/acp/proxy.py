"""Start the agent, relay between it and the editor, and end as the agent does."""

import os
import subprocess
import sys
import threading
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from unstick._platform.go_between import (
    become,
    open_socket,
    pass_signals_to,
    shell_status,
    was_asked_to_end,
)
from unstick._runtimes.acp.exchange import Exchange
from unstick._runtimes.acp.relay import Relay
from unstick._store.paths import Paths


def run(command: Sequence[str], paths: Paths) -> int:
    try:
        if os.isatty(0) or os.isatty(1):  # an editor runs it so to log in, and no ACP is spoken
            become(command)
        agent = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    except OSError as error:
        print(f"unstick acp: cannot run {command[0]}: {error.strerror}", file=sys.stderr)
        return 127 if isinstance(error, FileNotFoundError) else 126
    assert agent.stdin and agent.stdout
    asked_to_end = threading.Event()
    pass_signals_to(agent, asked_to_end.set)
    # Not sys.stdin and sys.stdout: Python locks those as it exits, and a thread may be in them.
    to_agent = Relay(open(0, "rb"), agent.stdin)  # noqa: SIM115
    to_editor = Relay(agent.stdout, open(1, "wb", closefd=False))  # noqa: SIM115
    connect, name = partial(open_socket, paths.socket), Path(command[0]).name
    exchange = Exchange(name, connect, paths.state_dir / "acp", to_agent.send, to_editor.send)
    to_agent.start(exchange.from_editor)
    to_editor.start(exchange.from_agent)

    status = shell_status(agent.wait())
    wanted = to_agent.ended.is_set() or asked_to_end.is_set()
    to_editor.drain()
    crashed = not wanted and not was_asked_to_end(status)
    exchange.close(normally=wanted, crash=f"it exited with status {status}" if crashed else "")
    return status
