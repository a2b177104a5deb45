"""The errors that are shown to the model. Each message names the cause and holds no secret."""


class Failure(Exception):
    """A call, or one query, provider or URL in it, gave no result."""


class Blocked(Failure):
    """A safety check blocked the request, so no other route may be tried."""


class InvalidRequest(Failure):
    """Telem found the request itself invalid, so a different request may work."""


def missing_module(error: ImportError) -> Failure:
    return Failure(f"The Python module {error.name} cannot be loaded. Run `hermes telem doctor`.")
