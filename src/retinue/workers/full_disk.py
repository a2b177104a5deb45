"""A turn that Hermes has not got yet waits out a full disk."""

from __future__ import annotations

import asyncio
from contextlib import suppress
from dataclasses import replace

from ..errors import StorageUnavailable
from ..hermes.model_calls import ModelFailure
from ..hermes.profiles import CONFIG, Profile
from ..store.problems import is_disk_full
from ..turns.core import Core
from ..turns.failures import ending_for
from ..turns.states import Reason, State
from ..waiting import set_within


def show_waiting(core: Core, id: str) -> None:
    with suppress(StorageUnavailable):
        core.queue.set_state(
            id, State.QUEUED, Reason.DISK, "The disk is full. The message runs when there is space."
        )


async def waited_out(core: Core, id: str, profile: Profile, error: str, stopping: asyncio.Event) -> bool:
    """Whether the turn stays queued, because it was the disk that kept its chat from opening."""

    def is_waiting() -> bool:
        return not stopping.is_set() and core.turns.get(id).state is State.QUEUED

    was_full = False
    while is_disk_full(profile.home / CONFIG) and is_waiting():
        was_full = True
        show_waiting(core, id)
        await set_within(stopping, 1)
    if was_full or not is_waiting():
        return is_waiting()
    # It may have been full a moment ago. A disk that is broken gets only one more try.
    progress = core.turns.get(id).progress
    if progress.retried_for or ending_for(ModelFailure(error)).reason is not Reason.DISK:
        return False
    with suppress(StorageUnavailable):
        core.queue.note(id, progress=replace(progress, retried_for=Reason.DISK))
    return True
