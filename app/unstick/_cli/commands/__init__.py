"""The commands. `main` loads each module only when one of its commands is asked for."""
