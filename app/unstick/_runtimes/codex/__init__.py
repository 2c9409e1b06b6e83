"""Codex, through the app-server daemon that its terminals share. Codex calls a session a thread.

Pure: `schema` (the messages), `translation` (messages to events), `requirements` (what an
administrator reserves) and `pairing` (threads with terminals).

I/O: `place` (containers); `rpc`; `threads` (subscribing and polling); `rollout` (a thread's file);
`holdups`; `conversation`; `delivery` and `control` (the orders); `terminals`; `connection`, which
joins these; `discovery` and `source`.

`outside` is for Codex that does not use the daemon.
"""
