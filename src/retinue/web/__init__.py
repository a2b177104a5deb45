"""The web app."""

from fastapi import FastAPI


def install(app: FastAPI) -> None:
    """Add the pages and their files to the API's application."""
