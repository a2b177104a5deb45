"""The states, kinds and reasons of turns. The CLI imports this, so it must stay light."""

from __future__ import annotations

from collections.abc import Container
from enum import StrEnum


class State(StrEnum):
    QUEUED = "queued"
    HELD = "held"  # It is past a limit or a budget, and has not started.
    RUNNING = "running"
    WAITING = "waiting"  # It has started, and needs the owner's answer.
    DONE = "done"
    FAILED = "failed"
    INTERRUPTED = "interrupted"
    STOPPED = "stopped"


UNSTARTED = (State.QUEUED, State.HELD)
STARTED = (State.RUNNING, State.WAITING)
OPEN = (*UNSTARTED, *STARTED)
RETRYABLE = (State.FAILED, State.INTERRUPTED, State.STOPPED)


class Activity(StrEnum):
    """What a bot or a request is doing: the first of these that is the state of one of its turns."""

    WAITING = "waiting"
    RUNNING = "running"
    QUEUED = "queued"
    HELD = "held"
    IDLE = "idle"

    @classmethod
    def of(cls, states: Container[str]) -> Activity:
        return next((activity for activity in cls if activity in states), cls.IDLE)


class Kind(StrEnum):
    """Each kind of turn has its payload in `payloads.py`."""

    MESSAGE = "message"
    COMPACT = "compact"
    NEW_SESSION = "new"
    COMMAND = "command"
    UNDO = "undo"
    INTRODUCTION = "introduction"
    BACKGROUND = "background"
    DIRECT_MESSAGE = "dm"
    REPLY = "reply"
    FAILURE = "failure"
    ROOM_POST = "post"
    ROOM_TURN = "room"
    ROUTINE_RUN = "routine"
    ROUTINE_REPLY = "routine_reply"
    ROUTINE_APPROVAL = "routine_approval"
    PEER_MESSAGE = "guest"
    OUTGOING = "outgoing"
    REMOTE = "remote"


class Reason(StrEnum):
    """Why a turn waits, or why it did not succeed. The turn's `detail` says the same for people."""

    NONE = ""
    # Why it has not started.
    WAKING = "waking"
    WORKER_SLOT = "place"
    RESTARTING = "restarting"
    OPEN_ELSEWHERE = "elsewhere"
    LIMIT = "limit"
    SHARE = "share"
    BUDGET = "budget"
    # Why it waits for the owner.
    APPROVAL = "approval"
    QUESTION = "question"
    # Where it stands with another machine.
    AT_HUB = "hub"
    ACCEPTED = "accepted"
    SLOW = "slow"
    REMOTE = "remote"
    MISSING = "missing"
    UNSUPPORTED = "unsupported"
    # Why it failed.
    AUTH = "auth"
    QUOTA = "quota"
    MODEL = "model"
    RATE_LIMIT = "rate_limit"
    PROVIDER = "provider"
    OFFLINE = "offline"
    CONTEXT = "context"
    EMPTY = "empty"
    DISK = "disk"
    PROFILE = "profile"
    DELETED = "deleted"
    INTERRUPTED = "interrupted"
    STOPPED = "stopped"
    ERROR = "error"

    @classmethod
    def _missing_(cls, value: object) -> Reason:
        """Another machine may report a reason that this release does not have."""
        return cls.ERROR
