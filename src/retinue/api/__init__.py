"""The HTTP API that the web app and the CLI share."""
