"""Reaches a person who is not looking at the window: on the desktop, and when they are away.

`causes` (what is worth telling) and `plan` (when, and grouped how) are pure. `desktop` and `away`
send, and `notifier` joins them to a `Backend`. No Qt, so that it also runs under `unstick watch`.
"""
