"""Group chats of two to six bots."""
