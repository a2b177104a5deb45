"""One Hermes process per awake bot, and the places that they share."""
