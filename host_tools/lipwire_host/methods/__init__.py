"""The published methods that run on the host only."""
