"""The states of a turn. The CLI imports this, so it must stay light."""

# `held` needs the person's Continue before it runs; `waiting` has started and needs their answer.
STARTED = ("running", "waiting")
OPEN = ("queued", "held", *STARTED)
RETRYABLE = ("failed", "interrupted", "stopped")
BUSIEST_FIRST = ("waiting", "running", "queued", "held")
