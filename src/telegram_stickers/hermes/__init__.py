"""The only code that imports Hermes, or knows how its releases differ."""
