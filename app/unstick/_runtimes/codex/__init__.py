"""Codex, through the app-server daemon that its terminals share.

Pure: `protocol` (the messages), `items` and `asks` (one message each), `turn` (one turn) and
`translator` (the daemon's whole stream). I/O: `rpc`, `threads` (subscribing and reading),
`connection` (the actions), `discovery` and `source`. Codex calls a session a thread.
"""
