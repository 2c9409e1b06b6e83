"""Sends Needs you to a phone through an ntfy server, and carries out the buttons pressed there.

A button posts a one-time token to a second topic, which Unstick listens to, so no port is opened.
`messages` (what is said and offered), `outbox` (when, and which tokens work) and `allowance` (how
often) are pure. `ntfy` talks to the server, `follower` joins them to a `Backend`, and `pairing` is
what `unstick phone` and the Settings page share.
"""
