"""Reads a page without Telem: downloads it, and has a worker process turn it into Markdown."""

from __future__ import annotations

import functools
from dataclasses import dataclass, replace

from ..deadline import Deadline, attempt
from ..errors import Blocked, Failure
from ..hermes import browser
from ..readers import USE_A_BROWSER, Reading
from ..workers import WorkerPool
from . import screening
from .download import Download, check_redirect, download
from .page import Page
from .screening import Blocklist

_MOST_REFRESHES = 3
_RENDERED = "The page needs JavaScript, so it was rendered in Hermes' browser."

_readers = WorkerPool(
    "readers.dispatch",
    crash_message="The reader crashed on this file; `hermes logs` has the details. Try another source.",
    # Most pages take a hundredth of a second, and a new worker takes ten times that to start.
    patience=0.25,
)


@dataclass(frozen=True)
class LocalReader:
    """Reads pages for one call. `platform` is where the conversation takes place, such as `telegram`."""

    is_blocked: Blocklist
    deadline: Deadline
    whole: bool
    platform: str

    def read(self, url: str) -> Page:
        screening.check_address(url)
        _readers.warm_up()
        for _ in range(_MOST_REFRESHES + 1):
            file = download(url, self.is_blocked, self.deadline)
            reading = self._convert(file)
            if reading.needs == "JavaScript":
                rendered = attempt(functools.partial(self._render, file.url, reading))
                if isinstance(rendered, Page):
                    return rendered
                if isinstance(rendered, Blocked):
                    raise rendered
                if rendered:
                    reading = replace(reading, notes=[f"Hermes' browser did not help. {rendered}"])
            if not reading.redirect:
                return _page(file.url, reading)
            check_redirect(url := reading.redirect, self.is_blocked)
        raise Failure(f"The page keeps redirecting. {USE_A_BROWSER}")

    def _convert(self, file: Download) -> Reading:
        url = screening.without_tokens(file.url)
        options = {
            "url": url,
            "content_type": file.content_type,
            "charset": file.charset,
            "whole": self.whole,
        }
        return Reading(**_readers.call("read", file.body, self.deadline, **options))

    def _render(self, url: str, plain: Reading) -> Page | None:
        """Return the page as Hermes' browser shows it, or None if the profile has no browser."""
        if not (available := browser.find(self.platform)):
            return None
        from ..browser.rendering import render

        rendered = render(url, available, self.is_blocked, self.deadline)
        reading = self._convert(rendered.file)
        if reading.text in plain.text or reading.redirect:
            raise Failure(" ".join(["It showed no more text.", *rendered.notes]))
        needs = "" if reading.needs == "JavaScript" else reading.needs
        notes = [_RENDERED, *rendered.notes, *reading.notes]
        return _page(rendered.file.url, replace(reading, notes=notes, needs=needs))


def _page(url: str, reading: Reading) -> Page:
    obstacle = f"The page seems to need {reading.needs}." if reading.needs else ""
    if not reading.text:
        raise Failure(" ".join([obstacle or "The page has no text.", *reading.notes, USE_A_BROWSER]))
    warning = [f"{obstacle} This is all that it shows. {USE_A_BROWSER}"] if obstacle else []
    return Page(screening.without_tokens(url), reading.title, reading.text, (*warning, *reading.notes))
