"""Machines that all dial one NATS server. What `service` imports at its top must load no NATS."""
