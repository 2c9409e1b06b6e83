"""GitHub Copilot CLI: its session log says what happens, and an extension adds the controls.

`log` reads the file, `story` folds it into the state of a session and its subagents, and `calls`,
`asks` and `conversation` translate its parts. `held` finds the sessions that a process has open,
and `commands` finds their commands' processes.

Each session is a server of its own, because each has its own extension process. `connection`
follows one, and `extension` merges in what the log leaves out: streaming, retries, some dialogs.
"""
