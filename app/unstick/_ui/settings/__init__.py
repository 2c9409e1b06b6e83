"""Dialogs that change the person's set-up: the config file, servers, passwords and plugins.

They load the TOML editor, so the window imports them when one is opened, not at start.
"""
