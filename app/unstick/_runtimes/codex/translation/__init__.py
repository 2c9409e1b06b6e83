"""Turn the daemon's messages into events and asks. Pure.

From small to large: `items`, `asks`, `message_asks` and `phases` (one message each); `turn`;
`detached` and `watched` (one thread); `translator` (the whole stream).
"""
