"""The core: turns, their queue and dispatcher, limits, budgets, and the chats that show them."""
