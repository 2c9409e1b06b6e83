"""Agents that Unstick can only list, so that none waits unseen behind "Nothing needs you."."""
