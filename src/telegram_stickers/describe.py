"""Describing stickers with the vision model: several at once, and each saved as soon as it is done."""

from __future__ import annotations

import io
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextvars import copy_context
from dataclasses import dataclass
from itertools import islice

from .catalog import Sticker, require_stickers
from .descriptions import PROMPT
from .errors import BadRequest, StickerError
from .profiles import Profile

CONCURRENCY = 4
# So many failures with no success between them mean that a service is down, not that the stickers are bad.
_GIVE_UP_AFTER = 6

QUESTION = (
    "This is a chat sticker. In English, write one short sentence on who or what it shows, doing what and "
    "with which emotion, and quote any text on it. Then write 'Reactions:' and three to five words or "
    "short phrases that someone could mean by sending it. Write nothing else."
)


class Undescribable(StickerError):
    """This one sticker cannot be described, though the services work."""


@dataclass
class Progress:
    total: int
    # How many stickers need describing, in this run and after it.
    waiting: int
    done: int = 0
    failed: int = 0
    last_error: str = ""

    def __str__(self) -> str:
        failures = f", {self.failed} failed" if self.failed else ""
        return f"Described {self.done} of {self.total} stickers{failures}."


def print_progress(progress: Progress) -> None:
    print(progress, file=sys.stderr)


def _as_png(picture: bytes) -> bytes:
    """Convert a sticker to a PNG on gray.

    Not every vision model reads WebP, and most stickers have white edges that vanish on white or black.
    """
    from PIL import Image

    try:
        sticker = Image.open(io.BytesIO(picture)).convert("RGBA")
    except OSError as error:
        raise Undescribable("The sticker's picture cannot be read.") from error
    png = io.BytesIO()
    Image.alpha_composite(Image.new("RGBA", sticker.size, "lightgray"), sticker).convert("RGB").save(
        png, "PNG"
    )
    return png.getvalue()


class DescribeJob:
    """One batch of stickers to describe. The next job starts with whatever this one does not finish."""

    def __init__(self, profile: Profile, count: int | None, *, again: bool) -> None:
        self._profile = profile
        self._again = again
        catalog = profile.catalog(complete=True)
        require_stickers(catalog)
        learned_first = sorted(catalog.stickers, key=lambda sticker: sticker.pack.origin != "learned")
        self._usable = {
            sticker.uid: sticker for sticker in learned_first if sticker.preview and not sticker.banned
        }
        waiting = self._waiting()
        self._batch = waiting[: profile.host.settings().describe_batch if count is None else count]
        self.progress = Progress(len(self._batch), len(waiting))

    def _waiting(self) -> list[str]:
        return self._profile.descriptions.to_describe(self._usable, again=self._again)

    def _describe(self, sticker: Sticker) -> None:
        host = self._profile.host
        try:
            picture = host.api().download(sticker.preview)
        except BadRequest as error:
            raise Undescribable(str(error)) from error
        text = host.describe_image(_as_png(picture), QUESTION)
        if not text.strip():
            raise Undescribable("The vision model gave no description. Choose one with: hermes setup")
        self._profile.descriptions.save(sticker.uid, text, "vision", PROMPT)

    def _outcomes(self) -> Iterator[tuple[str, BaseException | None]]:
        uids = iter(self._batch)
        running: dict[Future[None], str] = {}
        # Only a few are submitted at a time, because Python finishes every queued task before it exits.
        with ThreadPoolExecutor(CONCURRENCY, "stickers-describe") as pool:
            while True:
                for uid in islice(uids, CONCURRENCY - len(running)):
                    running[pool.submit(copy_context().run, self._describe, self._usable[uid])] = uid
                if not running:
                    return
                for future in wait(running, return_when=FIRST_COMPLETED).done:
                    yield running.pop(future), future.exception()

    def run(self, report: Callable[[Progress], None]) -> str:
        progress = self.progress
        failures: dict[str, BaseException] = {}
        in_a_row = 0
        for uid, error in self._outcomes():
            if error:
                failures[uid] = error
                progress.last_error = self._profile.host.api().redact(str(error))[:300]
            in_a_row = in_a_row + 1 if error else 0
            progress.done += not error
            progress.failed = len(failures)
            report(progress)
            if in_a_row >= _GIVE_UP_AFTER:
                break
        # An outage must not use up the two tries that each sticker has.
        service_works = progress.done > 0 and in_a_row < _GIVE_UP_AFTER
        for uid, error in failures.items():
            self._profile.descriptions.record_attempt(uid, service_works or isinstance(error, Undescribable))
        progress.waiting = len(self._waiting())
        return self.summary()

    def summary(self) -> str:
        progress = self.progress
        if not progress.waiting and not progress.total:
            return "Nothing to describe. For a sticker that failed twice, use /stickers about ID TEXT."
        lines = [str(progress)]
        if progress.last_error:
            lines.append(f"Last error: {progress.last_error}")
        if progress.waiting:
            lines.append(f"{progress.waiting} to go: run the same command for the next batch.")
        return "\n".join(lines)
