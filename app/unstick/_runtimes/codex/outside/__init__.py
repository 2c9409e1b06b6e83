"""Codex outside its daemon: under an editor, in `codex exec`, or started with `-c` or `--profile`.

With no set-up, `connection` follows the rollout files that such a process writes, and `lines`
turns their lines into events. `shim` puts an editor's Codex on a socket, like a daemon.
"""
