"""Reaches a person who is not looking at the window: on the desktop, and through `notify.urls`.

`schedule` says when each alert of the core's `Board` is told, and grouped how. `desktop` and
`apprise_sender` send, and `notifier` joins them to a `Backend`.
"""
