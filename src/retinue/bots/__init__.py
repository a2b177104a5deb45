"""The roster, and making, editing and deleting the bots in it."""
