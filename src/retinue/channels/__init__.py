"""A bot outside Retinue: answering in messengers, and its sticker and web research plugins."""
