"""Which agents are too old, whether they run or not."""

import asyncio
import re
import subprocess
from collections.abc import Iterable

from unstick._adapters.manifest import Manifest
from unstick._core.api.rows import ServerRow

_PATIENCE = 10.0


def old_server(manifests: Iterable[Manifest], server: ServerRow) -> str:
    pairs = ((m, r) for m in manifests for r in m.runtimes if r.name == server["runtime"])
    return next((m.too_old(runtime, server["version"]) for m, runtime in pairs), "")


async def old_programs(manifests: Iterable[Manifest]) -> list[str]:
    """An agent that is too old may never report, so each one on the PATH is asked."""
    asked = (asyncio.to_thread(_old_program, each) for each in manifests if each.program)
    return list(filter(None, await asyncio.gather(*asked)))


def _old_program(manifest: Manifest) -> str:
    try:
        said = subprocess.run(
            [manifest.program, "--version"],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=_PATIENCE,
            check=True,
        ).stdout
    except (OSError, subprocess.SubprocessError):
        return ""
    version = found[0] if (found := re.search(r"\d+\.\d+\.\d+", said)) else ""
    too_old = manifest.too_old(manifest.runtime_at(version), version)
    return f"`{manifest.program}` on the PATH: {too_old}" if too_old else ""
