"""Codex outside its daemon: under an editor, in `codex exec`, or started with `-c` or `--profile`.

With no set-up, `connection` follows the rollout files that such a process writes, `lines` turns
their lines into events, and `asks` works out what it waits to be allowed.

One hook makes asks exact: `hooks_file` installs it, `hook_calls` holds its calls, and `hook_asks`
translates them. `shim` puts an editor's Codex on a socket, like a daemon.
"""
