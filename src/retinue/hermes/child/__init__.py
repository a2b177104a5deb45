"""Standalone scripts that run inside Hermes, in processes that Retinue starts.

They may rebind Hermes' globals, so nothing else imports them, and they import nothing else of Retinue.
"""
