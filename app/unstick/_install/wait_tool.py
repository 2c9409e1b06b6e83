"""How an agent is to start the wait tool's MCP server."""

import os
from collections.abc import Sequence

from unstick._install.installer import own_command
from unstick._store.paths import Paths

WAIT_LIMIT = 4 * 3600  # seconds; also the agent's timeout for a call of the tool
LIMIT_VARIABLE = "UNSTICK_MCP_LIMIT"
GATE_VARIABLE = "UNSTICK_MCP_GATE"


def wait_command() -> list[str]:
    return [*own_command(), "mcp"]


def wait_environment(
    paths: Paths, *, gated: bool = False, sandbox_keys: Sequence[str] = ()
) -> dict[str, str]:
    """`gated`: a plugin checks each call against the agent's permissions, and marks it.

    `sandbox_keys`: the agent describes its sandbox under these, to a server that asks for them.
    """
    environment = {LIMIT_VARIABLE: str(WAIT_LIMIT)}
    if gated:
        environment[GATE_VARIABLE] = "plugin"
    if sandbox_keys:
        environment |= {GATE_VARIABLE: "sandbox", "UNSTICK_MCP_WANTS": " ".join(sandbox_keys)}
    # The tool needs only the socket, and its agent may have been started without these.
    if os.environ.get("UNSTICK_HOME") or os.environ.get("XDG_STATE_HOME"):
        environment["UNSTICK_HOME"] = str(paths.state_dir)
    return environment
