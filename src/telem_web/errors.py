"""Failures whose message is fit to show: it names the cause and holds no secret."""


class Failure(Exception):
    """A call, or one query, provider or URL in it, gave no result."""


class Refused(Failure):
    """A safety check said no. No other route may be tried."""


class Rejected(Failure):
    """Telem found the request itself invalid, so a different request may work."""


def missing_module(error: ImportError) -> Failure:
    return Failure(f"The Python module {error.name} cannot be loaded. Run `hermes telem doctor`.")
