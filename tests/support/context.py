"""The age of the provider's cache, as the bots of a home know it."""

from retinue.hermes.child.chat_cache import ChatCache


def pass_time(home, seconds):
    """Move every chat's last model call into the past."""
    for path in home.glob("**/cache/retinue/*.json"):
        cache = ChatCache.load(path)
        cache.last_call -= seconds
        cache.save(path)
