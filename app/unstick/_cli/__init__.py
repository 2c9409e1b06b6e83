"""The command line. It imports what it needs when it runs, so `status` never pays for Qt."""
