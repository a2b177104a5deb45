"""The ways to talk to a machine. They carry messages and decide nothing about delivery."""
