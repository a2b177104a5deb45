"""Sends a burst of webhook deliveries, kills the server in the middle, and counts the runs of each.

    python -m benchmarks.webhooks [--deliveries 1000]

A delivery that gets no answer is sent again with the same id, as a real sender does.
"""

import argparse
import re
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import httpx

from tests.support.hermes import wait_for
from tests.support.server import serving


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--deliveries", type=int, default=1000)
    count = parser.parse_args().deliveries
    with (
        tempfile.TemporaryDirectory() as folder,
        serving(Path(folder), "alice") as server,
        httpx.Client() as http,
    ):
        server.model.script = lambda _: "[SILENT]"
        routine = {"name": "Hook", "prompt": "Read it.", "schedule": "on webhook"}
        hook = server.request("POST", "/bots/alice/routines", owner=True, **routine)["webhook"]
        path, runs = httpx.URL(hook["url"]).path, {}

        def deliver(number):
            headers = {"Authorization": f"Bearer {hook['secret']}", "Idempotency-Key": str(number)}
            while number not in runs:
                with suppress(httpx.TransportError):
                    answer = http.post(server.url + path, content=f"event-{number}", headers=headers)
                    runs[number] = answer.raise_for_status().json()["run"]
                    break
                time.sleep(0.2)

        began = time.monotonic()
        with ThreadPoolExecutor(8) as senders:
            sending = senders.map(deliver, range(count))
            wait_for(lambda: len(runs) >= count // 2)
            print(f"Acknowledged before the kill: {len(runs) / (time.monotonic() - began):.0f} a second")
            server.kill()
            server.restart()
            list(sending)
        wait_for(
            lambda: not server.query("SELECT 1 FROM turns WHERE state IN ('queued', 'running')"),
            2 * count + 60,
        )
        seen = Counter(re.search(r"> event-(\d+)", request.prompt)[1] for request in server.model.requests)
        cut_off = sum(item["kind"] == "routine_failed" for item in server.get("/inbox")["items"])
        once, seconds = list(seen.values()).count(1), time.monotonic() - began
        print(f"Acknowledged: {len(runs)}, with {len(set(runs.values()))} runs, in {seconds:.0f} s")
        print(f"Reached the model once: {once}; twice or more: {len(seen) - once}")
        print(f"Never reached it: {count - len(seen)}; failed runs in the inbox: {cut_off}")


if __name__ == "__main__":
    main()
