"""The journal on screen, and a summary of it for a person who was away."""
