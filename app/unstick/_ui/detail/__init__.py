"""The pane that explains one session: conversation, changes, timeline, output and history."""
