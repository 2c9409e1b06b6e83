"""The running part, in plain asyncio: connections, the decide/act loop and the control socket.

`Supervisor` is the in-process `Backend` and `RemoteBackend` the same over the socket. No Qt.
May import `_core`, `_store`, `_runtimes` and `_wait`.
"""
