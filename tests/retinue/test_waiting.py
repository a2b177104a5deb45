import asyncio

import pytest

from retinue.waiting import set_within


def test_a_task_cancelled_as_its_event_is_set_still_ends():
    async def shut_down():
        event = asyncio.Event()
        assert await set_within(event, 0) is False
        task = asyncio.create_task(set_within(event, 60))
        await asyncio.sleep(0.01)
        event.set()
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task

    asyncio.run(shut_down())
