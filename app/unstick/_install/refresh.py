"""Bring an outdated plugin up to date unasked, if it is this Unstick's to change.

It is not if it serves another state folder, or names another copy that still works. Two copies
would otherwise overwrite each other at every start.
"""

import subprocess
from pathlib import Path

from unstick._install.installer import Installer, Origin, own_command
from unstick._install.wait_tool import wait_environment
from unstick._store.paths import Paths

_ANSWER_WITHIN = 10.0


def refresh(installer: Installer, paths: Paths) -> bool:
    """True if it was updated, with its switches as they were. Raises `InstallError`."""
    if installer.status().state != "outdated" or not (origin := installer.origin()):
        return False
    if not _serves(origin, paths) or not (_is_this_copy(origin) or _is_gone(origin)):
        return False
    return bool(installer.update())


def _serves(origin: Origin, paths: Paths) -> bool:
    if paths != Paths.from_environment():  # a scratch folder, as for a self-test
        return False
    if not (home := origin.environment.get("UNSTICK_HOME")):
        return "UNSTICK_HOME" not in wait_environment(paths)
    return Path(home).resolve() == paths.state_dir.resolve()


def _is_this_copy(origin: Origin) -> bool:
    """One environment's `python` and `python3` are the same, though all link to one interpreter."""
    theirs, ours = Path(origin.command[0]), Path(own_command()[0])
    return (theirs.parent.resolve(), theirs.resolve()) == (ours.parent.resolve(), ours.resolve())


def _is_gone(origin: Origin) -> bool:
    """Its interpreter may well outlive it, as after `pip uninstall`."""
    try:
        ran = subprocess.run(
            [*origin.command[:-1], "--version"],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_ANSWER_WITHIN,
            check=False,
        )
    except FileNotFoundError:
        return True
    except (OSError, ValueError, subprocess.TimeoutExpired):
        return False
    return b"No module named unstick" in ran.stderr
