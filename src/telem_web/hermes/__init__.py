"""The only code that imports Hermes, and the only code that knows how its releases differ.

Hermes is imported inside each function: a helper that a later release has moved then breaks only
the feature that needs it.
"""
