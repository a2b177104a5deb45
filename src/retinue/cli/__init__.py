"""The `retinue` command. To start fast, it imports only the standard library until a command needs more."""
