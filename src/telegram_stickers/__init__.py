"""Telegram stickers for Hermes Agent."""
