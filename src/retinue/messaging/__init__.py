"""Messages from the person to a bot, and between bots."""
