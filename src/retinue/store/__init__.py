"""Retinue's own SQLite database: migrations, the event log and the settings."""
