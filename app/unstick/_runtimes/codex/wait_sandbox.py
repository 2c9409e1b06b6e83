"""How the wait tool gets into the sandbox of the Codex turn that called it."""

import json
from collections.abc import Mapping

# Codex 0.177 sends these with each call to an MCP server that lists them among its capabilities.
STATE, LAUNCHER = "codex/sandbox-state", "codex/sandbox-launcher"


def command(meta: Mapping[str, object]) -> list[str] | None:
    match meta.get(STATE), meta.get(LAUNCHER):
        case dict(state), {"codexExecutable": str(codex)}:
            return [codex, "sandbox", "--sandbox-state-json", json.dumps(state), "--"]
    return None
