"""A reader that crashes or hangs, as native code might on one page."""

import os
import signal
import threading

import psutil
import pytest

from tests.support.hermes import wait_for
from tests.telem_web.servers import Response

pytestmark = [pytest.mark.hermes, pytest.mark.skipif(os.name == "nt", reason="needs POSIX signals")]


def readers():
    return [child for child in psutil.Process().children() if "readers.dispatch" in _command(child)]


def _command(process):
    try:
        return process.cmdline()
    except psutil.Error:
        return []


@pytest.fixture
def frozen(user, site):
    """The readers that the next page will be given to, stopped."""
    user.fetch(site.add("/good", "<p>Good tea."))
    stopped = readers()
    for reader in stopped:
        reader.suspend()
    yield stopped
    for reader in psutil.wait_procs(stopped, timeout=0)[1]:
        reader.resume()


def test_one_worker_reads_page_after_page(user, site):
    user.fetch(site.add("/", "<p>Tea."))
    before = readers()
    assert "Tea." in user.fetch(site.url)
    assert readers() == before != []


def test_a_crash_costs_only_its_page(user, site, frozen):
    def crash_then_answer(request):
        threading.Event().wait(0.5)
        for reader in frozen:
            reader.send_signal(signal.SIGSEGV)
            reader.resume()
        psutil.wait_procs(frozen, timeout=1)
        return Response("<p>Later tea.")

    first, second = user.fetch(site.url + "/good", site.add("/later", crash_then_answer)).split("=== Page")[
        1:
    ]
    assert "Failed: The reader crashed on this file" in first
    assert "Later tea." in second
    assert "Good tea." in user.fetch(site.url + "/good")


def test_a_hang_costs_only_its_page_and_its_worker_is_ended(user, site, frozen):
    user.set(timeout_seconds=4)
    urls = [site.add(f"/{n}", "<p>Good tea.") for n in range(len(frozen) + 2)]
    result = user.fetch(*urls)
    assert 1 <= result.count("No complete answer within 4 s") <= len(frozen)
    assert result.count("Good tea.") >= 2
    wait_for(lambda: any(not reader.is_running() for reader in frozen))
