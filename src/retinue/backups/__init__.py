"""Backing up a Hermes home, and restoring it here or elsewhere."""
