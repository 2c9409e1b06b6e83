"""Unstick's side of the plugin in resources/plugins/opencode/.

`sockets` finds the plugins, `client` talks to one, and `connection` adds what it can do to a
connection to a server.
"""
