"""Who may use the server: the owner's password, signed-in devices and the CLI's token."""
