"""The slash commands that the owner can type in a chat."""
