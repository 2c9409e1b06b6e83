"""Unstick: a desktop monitor for coding agents.

The public interface is the command line, its JSON, the config file and the control socket
(docs/command-line.md and docs/json.md). In Python only `__version__` is public.
"""

__version__ = "0.2.0"
