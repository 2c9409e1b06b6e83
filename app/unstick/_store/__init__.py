"""What Unstick keeps on disk: where it lives, the config file, the journal and passwords.

May import `_core`.
"""
