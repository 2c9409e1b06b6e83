"""Simulated agents behind the real runtime interface, for `unstick demo` and for screenshots.

`agent` acts out one session, `scripts` is what the sessions do, `scenes` casts them, and
`source` serves them. Nothing here touches a file, a process or the network.
"""
