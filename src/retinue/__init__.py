"""Bot Mode for Hermes Agent, without Desktop."""
