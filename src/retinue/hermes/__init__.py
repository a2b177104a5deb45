"""Everything that knows Hermes' files, its backend protocol and how its releases differ.

The server never loads Hermes. Only the standalone scripts in `child/` do, each in its own process.
"""
