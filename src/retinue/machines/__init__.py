"""Bots on other machines, and other machines' messages to the bots here."""
