"""A bot outside Retinue: answering in Telegram, and its sticker and web research plugins."""
