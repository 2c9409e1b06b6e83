"""The pane that explains one session: timeline, output, processes and history."""
