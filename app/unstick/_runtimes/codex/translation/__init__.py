"""Turn the daemon's messages into events and asks. Pure.

From small to large: `items`, `messages`, `requests`, `asks`, `message_asks` and `phases` (one
message each); `turn`; `meter`, `detached` and `watched` (one thread); `translator` (the stream).
"""
