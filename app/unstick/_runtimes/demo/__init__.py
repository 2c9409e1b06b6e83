"""Simulated agents behind the real runtime interface, for `unstick demo` and for screenshots.

`agent` acts out one session and `record` keeps its conversation. `scripts` and `texts` are what the
sessions do and say, and `repos` is where. `scenes` casts them, and `source` serves them. Nothing
here touches a file, a process or the network.
"""
