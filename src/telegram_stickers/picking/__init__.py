"""Choosing a sticker for some words and emoji. Nothing here knows of Hermes, Telegram or the store."""
