"""Renders a page that needs JavaScript in Hermes' browser, which gets no network of its own."""
