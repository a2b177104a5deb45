"""The executor for this machine's chats: one Hermes process for each awake bot."""
