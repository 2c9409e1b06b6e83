"""Find OpenCode on this machine: its servers, their dialects, and the terminals that show them."""
