"""What Unstick can do with Codex, and the version that this was proved on."""

from unstick._adapters.manifest import Manifest, WaitKeys
from unstick._core.model.abilities import Ability, Runtime, Unavailable

CODEX = Runtime(
    name="codex",
    label="Codex",
    lacks={
        Ability.EXTEND_COMMAND: Unavailable("Codex puts no time limit on a command"),
        Ability.SUBAGENT_TIMEOUT: Unavailable("Codex's models cannot give a subagent a time limit"),
    },
    resume_hint="give agent {id} a follow-up task, after resume_agent if you have that tool",
    compacts=True,
)


MANIFEST = Manifest(
    __package__,
    "codex",
    (CODEX,),
    source="source:CodexSource",
    installer="install:CodexInstaller",
    commands={"codex-shim": "outside.shim:codex_shim"},
    rank=30,
    tested={CODEX.name: "0.177.3"},
    oldest={CODEX.name: "0.169.0"},
    program="codex",
    process_names=("codex",),
    schemes=("unix",),
    folder_variables=("CODEX_HOME",),
    # Codex 0.177 also sends "sessionId", but that is the root of the tree.
    wait_keys=WaitKeys(session="threadId", call="callId", sandbox="wait_sandbox:command"),
)
