"""The variables that say where Unstick's and the agents' files are.

People set them in their shell's start-up files, which a launcher or a login item never reads. So
those spell them out, and `doctor` compares them with the shell's.
"""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

_OWN = ("UNSTICK_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME")


def folders_in(environment: Mapping[str, str], agents: Sequence[str]) -> dict[str, str]:
    """Those that are set in `environment`, each as a whole path. `agents` names the agents' own."""
    return {
        name: str(Path(os.path.expanduser(value)).absolute())  # noqa: PTH111 - never raises
        for name in (*_OWN, *agents)
        if (value := environment.get(name))
    }


def differences(environment: Mapping[str, str], agents: Sequence[str]) -> str:
    """How another `environment`'s folders differ from this process's, in words; empty if alike."""
    there, here = folders_in(environment, agents), folders_in(os.environ, agents)
    return "; ".join(
        f"{name} is {there.get(name, 'not set')} there and {here.get(name, 'not set')} here"
        for name in {**here, **there}
        if there.get(name) != here.get(name)
    )
